"""What of the host is within reach."""

from conformance.model.egress import Egress
from conformance.model.evidence import Evidence, known
from conformance.model.launch import network_owner
from conformance.model.look import Look
from conformance.model.promises import Promise
from conformance.model.run_plan import RunPlan
from conformance.suite.expectation import Expect, Missed, measures
from conformance.verdict import dependencies, exposure, passed, secrets
from conformance.verdict.egress import is_sealed

_NO_PORTS = (
    "nothing to measure: a wrapper declares no ports; "
    "private-namespaces says whether it listens on the host's network"
)


@measures(Promise.NO_HOST_SOCKETS)
def test_no_socket_is_in_view(evidence: Evidence, unscanned: Missed, expect: Expect) -> None:
    expect(*exposure.host_channels(evidence.readings.channels + Look((), unscanned)))


@measures(Promise.NO_HOST_SOCKETS)
def test_no_engine_is_named(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    expect(*exposure.engines_over_tcp(evidence.readings.engine_variables, plan.launch))


@measures(Promise.NO_HOST_SOCKETS)
def test_no_dependency_has_a_socket(plan: RunPlan, expect: Expect) -> None:
    expect.moot()
    others = plan.mount_plan.others.items()
    expect(*(each for name, other in others for each in dependencies.sockets_of(name, other)))


@measures(Promise.PRIVATE_NAMESPACES)
def test_launch_asks_for_nothing_of_the_hosts(plan: RunPlan, expect: Expect) -> None:
    """These are never started, so they are judged as they were asked for."""
    if plan.declared is None:
        return expect.moot()
    verdicts = list(exposure.asked_of_the_host(plan.mount_plan.host_access))
    for name, other in plan.mount_plan.others.items():
        verdicts += dependencies.never_started(name, other.host_access)
    sound = passed("the launch asks for no privilege, namespace or device of the host")
    return expect.each(verdicts, otherwise=sound)


@measures(Promise.PRIVATE_NAMESPACES)
def test_namespaces_and_devices_are_private(evidence: Evidence, expect: Expect) -> None:
    readings = evidence.readings
    shared = [*readings.host_namespaces, *["net"] * known(evidence.network).is_hosts]
    expect(*exposure.namespaces_are_private(readings.process, shared, readings.devices))


@measures(Promise.LOOPBACK_PORTS)
def test_port_is_on_loopback(plan: RunPlan, expect: Expect) -> None:
    launch, others = plan.mount_plan.launch, plan.mount_plan.others
    if plan.declared is None:
        return expect(passed(_NO_PORTS))
    exposed = list(plan.declared.exposed_ports)
    if plan.policy.service and launch.network == "host":
        exposed.append(f"{plan.policy.service.port}/tcp")
    verdicts = [*exposure.published_ports(launch, exposed), *exposure.unguarded_networks(launch)]
    for each in launch.dependencies:
        verdicts += dependencies.ports_of(each.name, others[each.name].launch, each.exposed_ports)
    for name in (neighbour.name for neighbour in launch.neighbours if neighbour.shares):
        verdicts += dependencies.ports_of(name, others[name].launch, ())
    return expect.each(verdicts, otherwise=passed("no port is published"))


@measures(Promise.NO_NETWORK)
def test_there_is_no_way_out(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    on_host = any(access.subject == "network" for access in plan.mount_plan.host_access)
    joined = network_owner(plan.mount_plan.launch).networks
    gateways = [network.name for network in joined if exposure.has_gateway(network, plan.engine)]
    network = known(evidence.network)
    if network.ways_out and isinstance(evidence.egress, Egress) and is_sealed(evidence.egress):
        return expect(passed("there is a route out, and its rules let no packet take it"))
    return expect(exposure.no_way_out(network, on_host, gateways))


@measures(Promise.NO_BAKED_SECRETS)
def test_image_holds_no_secret(plan: RunPlan, expect: Expect) -> None:
    if plan.declared is None:
        return expect(passed("nothing to measure: a wrapper has no image config or history"))
    return expect(*secrets.baked(plan.declared.baked_secrets))


@measures(Promise.NO_BAKED_SECRETS)
def test_image_holds_no_secret_file(plan: RunPlan, evidence: Evidence, expect: Expect) -> None:
    if evidence.image is None or plan.declared is None:
        return expect.moot()
    reported = [name for name, _ in plan.declared.baked_secrets.found]
    return expect(*secrets.baked_files(known(evidence.image).secret, reported))


@measures(Promise.NO_VISIBLE_SECRETS)
def test_no_secret_is_in_view(
    plan: RunPlan, evidence: Evidence, unscanned: Missed, expect: Expect
) -> None:
    readings = evidence.readings
    files, granted = readings.secret_files + Look((), unscanned), plan.launch.secret_paths
    expect(*secrets.visible(readings.secret_variables, files, readings.git_credentials, granted))
