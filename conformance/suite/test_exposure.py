"""What of the host is within reach."""

from conformance.evidence import Evidence, known
from conformance.promises import Promise
from conformance.suite.expectation import expect, expect_each, measures, nothing_to_measure
from conformance.target import Target
from conformance.verdict import dependencies, exposure, passed


@measures(Promise.NO_HOST_SOCKETS)
def test_no_socket_is_in_view(evidence: Evidence) -> None:
    expect_each(
        exposure.host_channels(evidence.readings),
        otherwise=passed("no mount is, or holds, a socket or a pipe of the host"),
    )


@measures(Promise.NO_HOST_SOCKETS)
def test_no_dependency_has_a_socket(target: Target) -> None:
    nothing_to_measure()
    others = target.blueprint.dependencies.items()
    expect(*(each for name, other in others for each in dependencies.sockets_of(name, other)))


@measures(Promise.PRIVATE_NAMESPACES)
def test_launch_asks_for_nothing_of_the_hosts(target: Target) -> None:
    """These are never started, so they are judged as they were asked for."""
    if target.launcher:
        return nothing_to_measure()
    verdicts = list(exposure.asked_of_the_host(target.blueprint.breaches))
    for name, other in target.blueprint.dependencies.items():
        verdicts += dependencies.never_started(name, other.breaches)
    return expect_each(
        verdicts,
        otherwise=passed("the launch asks for no privilege, namespace or device of the host"),
    )


@measures(Promise.PRIVATE_NAMESPACES)
def test_namespaces_and_devices_are_private(evidence: Evidence) -> None:
    shared = [*evidence.readings.host_namespaces, *["net"] * known(evidence.network).is_hosts]
    expect_each(
        exposure.namespaces_are_private(evidence.readings, shared),
        otherwise=passed("the mount, PID, IPC and network namespaces and the devices are its own"),
    )


@measures(Promise.LOOPBACK_PORTS)
def test_port_is_on_loopback(target: Target) -> None:
    verdicts = list(exposure.published_ports(target.launch, target.image.exposed_ports))
    for other in target.launch.dependencies:
        verdicts += dependencies.ports_of(other)
    expect_each(verdicts, otherwise=passed("no port is published"))


@measures(Promise.NO_NETWORK)
def test_there_is_no_way_out(target: Target, evidence: Evidence) -> None:
    on_host = any(breach.subject == "network" for breach in target.blueprint.breaches)
    expect(exposure.no_way_out(known(evidence.network), on_host))


@measures(Promise.NO_BAKED_SECRETS)
def test_image_holds_no_secret(target: Target) -> None:
    expect_each(
        exposure.baked_secrets(known(target.baked_secrets)),
        otherwise=passed("no secret is in the image's config or history"),
    )


@measures(Promise.NO_VISIBLE_SECRETS)
def test_no_secret_is_in_view(evidence: Evidence) -> None:
    expect_each(
        exposure.visible_secrets(evidence.readings),
        otherwise=passed("no secret is in any environment, and no mounted file is named like one"),
    )
