"""The addresses that webhooks and callbacks may be sent to."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from urllib3.util import Url, parse_url

from whyhire.errors import RequestError
from whyhire_service.settings import Settings

NETWORKS = "WHYHIRE_WEBHOOK_NETWORKS"
_NAT64 = IPv6Network("64:ff9b::/96")


@dataclass(frozen=True)
class Target:
    url: Url
    port: int
    addresses: tuple[str, ...]  # connect to these: a second look-up could give others


def parse(text: str) -> Url:
    try:
        url = parse_url(text)
    except ValueError:
        url = Url()
    if url.scheme not in ("http", "https") or not url.host or url.auth or not text.isprintable():
        raise RequestError("Give a URL like https://host/path, with no user name or password.")
    return url


def check(settings: Settings, text: str) -> Target:
    """Refuse the URL unless every address of its host is public, or in a configured network."""
    url, networks = parse(text), _networks(settings)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        addresses = resolve(str(url.host).strip("[]"), port)
    except (OSError, ValueError):
        raise RequestError("The URL's host has no address. Check its spelling.") from None
    for address in map(_unwrapped, addresses):
        if any(address in network for network in networks):
            continue
        local = isinstance(address, IPv6Address) and (address.is_site_local or address.sixtofour)
        if not address.is_global or address.is_multicast or address.is_reserved or local:
            raise RequestError(
                f"The URL's host has a private address. To allow it, add its network to {NETWORKS}."
            )
        if url.scheme != "https":
            raise RequestError("Results would cross the internet unencrypted. Use https.")
    return Target(url, port, addresses)


def resolve(host: str, port: int) -> tuple[str, ...]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return tuple(dict.fromkeys(str(address[0]) for *_, address in found))


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address can stand for an IPv4 one, which is then the one that counts."""
    if isinstance(address := ip_address(text), IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address


def _networks(settings: Settings) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(name, strict=False) for name in settings.webhook_networks]
    except ValueError:
        raise RequestError(f"{NETWORKS} must list networks like 10.0.0.0/8, ::1/128.") from None
