"""The signature by which a receiver knows that a message is ours."""

import base64
import hmac


def signature(secret: str, body: bytes) -> str:
    digest = hmac.digest(secret.encode(errors="surrogatepass"), body, "sha256")
    return f"sha256={base64.b64encode(digest).decode()}"
