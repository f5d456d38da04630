"""Who answers an `ask` job, and what each kind of runner can be held to."""

from wakeful.core.jobs import DEFAULT_AGENT, OWN_AGENT, Spec
from wakeful.language import _, joined

PRESETS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}
CAPS_MONEY = ("claude",)
"""The presets whose program takes a limit in dollars."""

LOGIN_VARIABLES = {
    "claude": r"ANTHROPIC_(?!API_KEY$).*|CLAUDE_CONFIG_DIR|CLOUD_ML_REGION"
    r"|CLAUDE_CODE_(OAUTH_TOKEN|DISABLE_NONESSENTIAL_TRAFFIC|USE_(BEDROCK|VERTEX|FOUNDRY))"
    r"|DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER)",
    "codex": r"CODEX_(HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)|OPENAI_.*",
    "gemini": r"GEMINI_(API_KEY|MODEL|CLI_HOME)|GOOGLE_(API_KEY|APPLICATION_CREDENTIALS)"
    r"|GOOGLE_(CLOUD_(PROJECT|PROJECT_ID|LOCATION)|GENAI_.*|(GEMINI|VERTEX)_BASE_URL)",
}
"""Patterns for the names of the variables that each program may need to sign in.

Claude Code would bill ANTHROPIC_API_KEY in place of the subscription, without asking.
"""
NETWORK_VARIABLES = r"(?i:(https?|all|no)_proxy)|NODE_EXTRA_CA_CERTS"
"""How any of the programs reaches its provider."""


def outside_agent(spec: Spec, default: str | None) -> str | None:
    """The program that answers the job, if one does. `default` is the config's `agent`."""
    name = spec.agent_name
    name = (default or name) if name == DEFAULT_AGENT else name
    inside = name in (DEFAULT_AGENT, OWN_AGENT) or name.startswith("model:")
    return None if inside or not spec.ask else name


def unconfined(agent: str | None) -> bool:
    """Whether it is a plain command, which runs as the person whatever its job's grants."""
    return agent not in (None, DEFAULT_AGENT, OWN_AGENT, *PRESETS)


def unenforceable(spec: Spec, agent: str) -> str | None:
    """What the job asks for that this outside agent could not be held to, and what to do."""
    if spec.policy.in_steps:  # Its budget covers many turns, and is checked before each.
        cannot = _(
            'The agent "{agent}" cannot plan or be confined. Choose another for this job.'
        ).format(agent=agent)
        return cannot if unconfined(agent) else None
    wishes: list[tuple[object, str, str]] = [
        (spec.max_tokens, _("be stopped at a number of tokens"), "--max-tokens"),
        (spec.max_usd and agent not in CAPS_MONEY, _("be stopped at a cost"), "--max-usd"),
    ]
    if unconfined(agent):
        narrow = [g for g in spec.allow if g not in ("net", "host") and not g.startswith("env:")]
        wishes += [
            (spec.review, _("be kept from acting while it plans"), "--review"),
            (spec.quiet, _("call notify, which a quiet job needs to send a message"), "--quiet"),
            (spec.model, _("be told which model to use"), "--model"),
            (
                narrow,
                _("be held to {grants}, as it runs as you").format(grants=", ".join(narrow)),
                _("that grant"),
            ),
        ]
    faults = [
        _('The agent "{agent}" cannot {what}. Leave out {option}, or choose another agent.').format(
            agent=agent, what=what, option=option
        )
        for wished, what, option in wishes
        if wished
    ]
    return joined(faults) or None
