"""Gemini CLI behind the bridge, with what makes it ask about every call."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pdx.harness.acp.adapter import Acp
from pdx.harness.acp.launch import Command
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.profile import Profile
from pdx.harness.gemini import launch
from pdx.harness.gemini.declaration import DECLARATION
from pdx.harness.gemini.home import furnish, lacks_key
from pdx.harness.gemini.profile import GeminiProfile
from pdx.harness.hooks.base import DUMMY_KEY, Scripted
from pdx.harness.protocol import Assignment, Setting

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home


class Gemini(Acp):
    declaration = DECLARATION

    def obstacle(self, setting: Setting, env: Mapping[str, str]) -> str | None:
        if setting.confined and lacks_key(env):
            return (
                "Gemini CLI is logged in with a Google account, which the box cannot lend to "
                f"{setting.role} in the sandbox. Set GEMINI_API_KEY, or leave the "
                "role out of `roles` under [sandbox] in supervisor.toml."
            )
        return super().obstacle(setting, env)

    def command(self, assignment: Assignment, env: Mapping[str, str]) -> Command:
        return launch.command(assignment, env)

    def ungated(self, env: Mapping[str, str]) -> str | None:
        if file := launch.system_policy():
            return f"this machine's {file} makes it ignore the policy by which it asks the gate"
        return None

    def profile(self, plan: Plan, cwd: str) -> Profile:
        return GeminiProfile(plan, cwd)

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        super().furnish(home, assignment, env)
        if assignment.confined:
            furnish(home, env)

    def scripted(self, url: str) -> Scripted:
        # With no model named, it first asks one which to use.
        env = {"GEMINI_API_KEY": DUMMY_KEY, "GEMINI_MODEL": "gemini-2.5-pro"}
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"allowed": ["run_shell_command"]},
        }
        return Scripted(env | {"GOOGLE_GEMINI_BASE_URL": url}, {".gemini/settings.json": settings})


HARNESS = Gemini()
