"""Starts an agent from data: the `command`, `env` and `files` of a policy, or of an adapter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from conformance.agents.adapter import KEY, Adapter, Config, Start, StartContext
from conformance.model.policy import AgentSettings
from conformance.model.templates import filled, placeholders_in

#: What the vendors' SDKs read. An agent gets these if its policy does not say where `{url}` goes.
_USUAL = {
    "OPENAI_BASE_URL": "{url}/v1",
    "OPENAI_API_BASE": "{url}/v1",
    "OPENAI_API_KEY": "{key}",
    "ANTHROPIC_BASE_URL": "{url}",
    "ANTHROPIC_API_KEY": "{key}",
    "GOOGLE_GEMINI_BASE_URL": "{url}",
    "GEMINI_API_KEY": "{key}",
}
#: An image may point these at folders that are read-only, or that hold real settings.
_IN_HOME = {
    "HOME": "{scratch}",
    "XDG_CONFIG_HOME": "{scratch}/.config",
    "XDG_CACHE_HOME": "{scratch}/.cache",
    "XDG_DATA_HOME": "{scratch}/.local/share",
    "XDG_STATE_HOME": "{scratch}/.local/state",
}


def recipe(
    arguments: Sequence[str], env: Mapping[str, str], files: Mapping[str, str] | None = None
) -> Callable[[StartContext], Start]:
    """Gives an adapter's `start` from data, with the policy's placeholders and its HOME."""

    def start(context: StartContext) -> Start:
        words = _words(context)
        home = {} if "HOME" in context.settings.env else _IN_HOME
        environment = filled({**home, **env}, words)
        return Start(filled(tuple(arguments), words), environment, filled(files or {}, words))

    return start


def declared(name: str, settings: AgentSettings) -> Adapter:
    """Gives the adapter of an agent that only the policy knows."""
    told = placeholders_in((settings.command, settings.env, settings.files))
    usual = {} if "url" in told else _USUAL

    def start(context: StartContext) -> Start:
        plain = recipe((), usual)(context)
        return plain if "prompt" in told else replace(plain, input=f"{context.prompt}\n")

    return Adapter(name=name, packages=(), config=Config("", "", fresh=()), start=start)


def start_of(adapter: Adapter, context: StartContext) -> tuple[tuple[str, ...], Start]:
    """Gives the words that start an agent, and how: its adapter's way, under the policy's keys."""
    start, settings, words = adapter.start(context), context.settings, _words(context)
    command = filled(context.agent.command, words) if settings.command else context.agent.command
    return command, replace(
        start,
        arguments=() if settings.is_whole_command else start.arguments,
        environment={**start.environment, **filled(settings.env, words)},
        files={**start.files, **filled(settings.files, words)},
    )


def _words(context: StartContext) -> dict[str, str]:
    return {
        "url": context.url,
        "key": KEY,
        "prompt": context.prompt,
        "scratch": context.home,
        "workspace": context.workspace,
        "config": context.config,
    }
