"""Refusals. Each message names the thing, the cause and the fix; `cli.main` prints them."""


class PdxError(Exception):
    code = "INTERNAL_ERROR"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class UserError(PdxError):
    code = "USER_ERROR"


class IdCollision(PdxError):
    code = "ID_COLLISION"


class Invalid(PdxError):
    """Bad input, or a caller who may not do this."""

    code = "VALIDATION_ERROR"


class NotFound(PdxError):
    code = "NOT_FOUND"


class StaleToken(PdxError):
    code = "STALE_TOKEN"


class NoClaimableWork(PdxError):
    code = "NO_CLAIMABLE_WORK"


class ConfigError(PdxError):
    code = "CONFIG_ERROR"


class TemplateError(PdxError):
    code = "TEMPLATE_ERROR"


class IpcError(PdxError):
    code = "IPC_ERROR"


class ProcessError(PdxError):
    code = "PROCESS_ERROR"


class HarnessError(PdxError):
    code = "HARNESS_ERROR"


class LaunchError(PdxError):
    code = "LAUNCH_ERROR"


class FsError(PdxError):
    code = "FS_ERROR"


class PandoraStartupFailed(PdxError):
    code = "PANDORA_STARTUP_FAILED"


class PandoraAwaited(PandoraStartupFailed):
    """She starts by herself once her local model's server answers, so the box stays open."""
