"""Which addresses a destination may have. Nothing here opens a socket."""

import contextlib
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from yarl import URL

from wakeline_schemas.settings import Settings

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_ENDING_IN_IPV4 = [
    IPv6Network(text) for text in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96", "::/96")
]
# Special ranges that some Python versions call global.
_SPECIAL = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20")]


class AddressGuard:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._names: set[str] = set()
        for item in allowed:
            try:
                self._networks.append(ip_network(item, strict=False))
            except ValueError:
                self._names.add(_plain(item))

    def permits(self, host: str, address: Address) -> bool:
        """Whether `host`, which is or resolves to `address`, may be connected to."""
        effective = _unwrapped(address)
        is_listed = any(effective in network or address in network for network in self._networks)
        return is_listed or _plain(host) in self._names or _is_public(effective)

    def refuses_literal(self, host: str) -> bool:
        address = _literal(host)
        if address is None:
            # The HTTP client would not pass such a host through our resolver.
            return ":" in host or host.replace(".", "").isdigit()
        return not self.permits(host, address)


def refusal_of_literal(endpoint: str, settings: Settings) -> str | None:
    """Why an endpoint cannot be saved. Names are not resolved."""
    try:
        host = URL(endpoint).raw_host
    except ValueError:
        host = None
    if not host:
        return "The endpoint has no valid host and port."
    return refusal(host) if AddressGuard(settings.webhook_allow).refuses_literal(host) else None


def refusal(host: str) -> str:
    return f"The address of {host} is not public, and WAKELINE_WEBHOOK_ALLOW does not list it."


def _literal(host: str) -> Address | None:
    with contextlib.suppress(ValueError):
        return ip_address(host)
    with contextlib.suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host.rstrip(".")))  # old spellings, such as 127.1
    return None


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv4Address) or address.is_loopback or address.is_unspecified:
        return address
    if any(address in network for network in _ENDING_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


def _plain(name: str) -> str:
    with contextlib.suppress(ValueError):
        name = URL.build(host=name).raw_host or name
    return name.lower().rstrip(".")
