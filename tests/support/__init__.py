"""What tests share: real services, a deployment on top of them, and polling."""
