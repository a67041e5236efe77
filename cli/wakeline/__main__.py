from wakeline.main import main

main()
