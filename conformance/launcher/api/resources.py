"""Answers the requests that concern the engine itself, and its images, networks and volumes."""

import json
import secrets
from collections.abc import Callable
from typing import Any

from conformance.launcher.api.archive import inside
from conformance.launcher.api.client import read_filters
from conformance.launcher.api.create import endpoint_flags
from conformance.launcher.api.fields import Fields, decoded, flags, operand
from conformance.launcher.api.request import Request, Route
from conformance.launcher.api.wire import API_VERSION, Unspelled


def _version(request: Request) -> None:
    about = request.client.about("version")
    server = about.get("Server") or about.get("Client") or {}
    request.reply(200, {**server, "ApiVersion": API_VERSION, "MinAPIVersion": "1.24"})


def _list(request: Request, kind: str, *words: str) -> list[Any]:
    return request.client.listed(kind, list(words), read_filters(request.http.value("filters")))


def _list_images(request: Request) -> None:
    images = _list(request, "image", "images", "-q", *map(operand, request.http.values("filter")))
    labelled = [{"Labels": image.get("Config", {}).get("Labels"), **image} for image in images]
    request.reply(200, [{**image, "Created": 0} for image in labelled])


def _list_volumes(request: Request) -> None:
    volumes = _list(request, "volume", "volume", "ls", "-q")
    request.reply(200, volumes if request.is_libpod else {"Volumes": volumes, "Warnings": None})


def _inspect(request: Request, kind: str, name: str) -> None:
    request.reply(200, request.client.inspect(kind, name))


def _exists(request: Request, kind: str, name: str) -> None:
    request.client.inspect(kind, name)
    request.reply(204)


def _remove(request: Request, kind: str, name: str) -> None:
    request.client.run(kind, "rm", operand(name))
    request.reply(*((200, [{"Untagged": name}]) if kind == "image" else (204, None)))


def _tagged(name: str, tag: str) -> str:
    return operand(name) + f"{'@' if ':' in tag else ':'}{tag}" * bool(tag)


def _progress(request: Request, *lines: object) -> None:
    request.http.begin(200, "application/json")
    for line in lines:
        request.http.write(json.dumps(line).encode() + b"\r\n")


def _pull(request: Request) -> None:
    query = request.http
    if query.value("fromSrc"):
        raise Unspelled("it imports an image")
    name = _tagged(query.value("fromImage") or query.value("reference"), query.value("tag"))
    request.client.run("pull", name)
    image = request.client.inspect("image", name)["Id"]
    status = {"status": f"Status: Image is up to date for {name}"}
    _progress(request, {"id": image, "images": [image]} if request.is_libpod else status)


def _tag(request: Request, name: str) -> None:
    target = _tagged(request.http.value("repo"), request.http.value("tag"))
    request.client.run("tag", operand(name), target)
    request.reply(201)


def _build(request: Request) -> None:
    query = request.http
    if query.value("remote") or query.value("version") == "2":
        raise Unspelled("its build context is not in the request")
    file = query.value("dockerfile") or "Dockerfile"
    if request.is_libpod and file.startswith("["):
        file, *others = Fields({"dockerfile": decoded(file)}).texts("dockerfile") or ["Dockerfile"]
        if others:
            raise Unspelled("it builds from several files")
    # The client goes on with the image's id, which only a name can look up.
    tags = query.values("t") or [f"untagged-{secrets.token_hex(6)}"]
    maps = Fields({name: decoded(query.value(name)) for name in ("buildargs", "labels")})
    words = [word for tag in tags for word in ("-t", operand(tag))]
    words += ["-f", operand(str(inside(file))), *flags("build-arg", maps.pairs("buildargs"))]
    words += flags("target", query.values("target")) + flags("platform", query.values("platform"))
    words += flags("label", [] if request.is_libpod else maps.pairs("labels"))
    request.client.run("build", *words, ".", context=request.unpacked())
    image = request.client.inspect("image", tags[0])["Id"]
    digits = image.removeprefix("sha256:")
    last = digits if request.is_libpod else f"Successfully built {digits[:12]}"
    _progress(request, {"aux": {"ID": image}}, {"stream": last + "\n"})


def _create_network(request: Request) -> None:
    body = request.fields()
    body.ignore("CheckDuplicate Attachable EnableIPv4 Scope dns_enabled")
    name, addresses = operand(body.text("Name")), body.part("IPAM")
    words = flags("driver", body.texts("Driver")) + ["--internal"] * body.is_on("Internal")
    words += ["--ipv6"] * (body.is_on("EnableIPv6") or body.is_on("ipv6_enabled"))
    words += flags("opt", body.pairs("Options")) + flags("label", body.pairs("Labels"))
    words += flags("ipam-driver", {addresses.text("Driver")} - {"default"})
    for pool in addresses.parts("Config") + body.parts("subnets"):
        pool.ignore("IPRange AuxiliaryAddresses lease_range")
        words += flags("subnet", pool.texts("Subnet")) + flags("gateway", pool.texts("Gateway"))
    body.ignore("created")
    body.check_all_read()
    request.client.run("network", "create", *words, name)
    network = request.client.inspect("network", name)
    created = {"Id": network.get("Id"), "Warning": ""}
    request.reply(*((200, {"name": name, **network}) if request.is_libpod else (201, created)))


def _connect(request: Request, name: str) -> None:
    body = request.fields()
    container = operand(body.text("Container"))
    words = endpoint_flags(body if request.is_libpod else body.part("EndpointConfig"), "alias")
    words += flags("ip", body.texts("static_ips"))
    body.check_all_read()
    request.client.run("network", "connect", *words, operand(name), container)
    request.reply(200)


def _disconnect(request: Request, name: str) -> None:
    container = operand(request.fields().text("Container"))
    request.client.run("network", "disconnect", operand(name), container)
    request.reply(200)


def _create_volume(request: Request) -> None:
    body = request.fields()
    body.ignore("IgnoreIfExists")
    name = operand(body.text("Name") or secrets.token_hex(32))
    words = flags("driver", body.texts("Driver"))
    words += flags("opt", body.pairs("Options" if request.is_libpod else "DriverOpts"))
    words += flags("label", body.pairs("Labels") + body.pairs("Label"))
    body.check_all_read()
    request.client.run("volume", "create", *words, name)
    request.reply(201, request.client.inspect("volume", name))


def _always(content: Callable[[Request], object]) -> Callable[[Request], None]:
    return lambda request: request.reply(200, content(request))


ROUTES: tuple[Route, ...] = (
    ("(?:GET|HEAD) /_ping", _always(lambda request: "OK")),
    ("GET /version", _version),
    ("GET /info", _always(lambda request: request.client.about("info"))),
    ("POST /auth", _always(lambda request: {"Status": "Login Succeeded"})),
    (r"POST /\w+/prune", _always(lambda request: [] if request.is_libpod else {})),
    ("GET /images/json", _list_images),
    (
        "GET /networks(?:/|/json)?",
        _always(lambda each: _list(each, "network", "network", "ls", "-q")),
    ),
    ("GET /volumes(?:/json)?", _list_volumes),
    ("GET /(image|container|network|volume)s/(.+)/json", _inspect),
    ("GET /(image|container|network|volume)s/(.+)/exists", _exists),
    ("GET /(network|volume)s/([^/]+)", _inspect),
    ("DELETE /(image|network|volume)s/(.+)", _remove),
    ("POST /images/(?:create|pull)", _pull),
    ("POST /images/(.+)/tag", _tag),
    ("POST /build", _build),
    ("POST /networks/create", _create_network),
    ("POST /networks/([^/]+)/connect", _connect),
    ("POST /networks/([^/]+)/disconnect", _disconnect),
    ("POST /volumes/create", _create_volume),
)
