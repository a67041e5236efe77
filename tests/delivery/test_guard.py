"""These only call the functions that judge an address. No socket is opened."""

from ipaddress import ip_address

import pytest
from pydantic import ValidationError

from wakeline_delivery.guard import AddressGuard, refusal_of_literal
from wakeline_schemas.settings import Settings

NOT_PUBLIC = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.7.7 100.64.0.1 192.0.0.100 192.0.2.1
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00::1 ff0e::1 2001:db8::1
2001::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1::"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_unicast_is_refused(address):
    assert not AddressGuard([]).permits("hooks.example", ip_address(address))


@pytest.mark.parametrize(
    "address", ["93.184.216.34", "2606:2800::1", "::ffff:5db8:d822", "64:ff9b::5db8:d822"]
)
def test_a_public_address_is_permitted_also_inside_ipv6(address):
    assert AddressGuard([]).permits("hooks.example", ip_address(address))


@pytest.mark.parametrize(
    ("host", "address", "permitted"),
    [
        ("hooks.internal.", "192.168.0.1", True),
        ("sub.hooks.internal", "192.168.0.1", False),
        ("other", "10.1.9.9", True),
        ("other", "::ffff:10.1.9.9", True),
        ("other", "10.2.0.1", False),
        ("other", "fd00::1", True),
        ("other", "fd00::2", False),
    ],
)
def test_the_allow_list_holds_exact_names_addresses_and_ranges(host, address, permitted):
    guard = AddressGuard(Settings(webhook_allow="Hooks.Internal, 10.1.0.0/16,fd00::1").webhook_allow)
    assert guard.permits(host, ip_address(address)) == permitted


@pytest.mark.parametrize("item", ["10.0.0.0/33", "*.internal", "hooks:8080", "https://hooks"])
def test_an_allow_list_item_that_could_never_match_is_an_error(item):
    with pytest.raises(ValidationError, match="item 2 is not a host name"):
        Settings(webhook_allow=f"hooks,{item}")


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "127.0.0.1.", "[::ffff:7f00:1]"]
)
def test_a_refused_literal_cannot_be_saved_in_any_spelling(host):
    reason = refusal_of_literal(f"http://{host}/planted?key=planted", Settings())
    assert "WAKELINE_WEBHOOK_ALLOW" in reason
    assert "planted" not in reason


def test_names_and_allowed_literals_can_be_saved():
    assert refusal_of_literal("http://localhost/", Settings()) is None
    assert refusal_of_literal("http://127.0.0.1/", Settings(webhook_allow="127.0.0.0/8")) is None
