"""What each role may do. API keys and people's accounts share this table."""

from enum import Enum

_ALL = ("admin", "integration", "recruiter", "auditor")
_STAFF = ("admin", "integration", "recruiter")
_OVERSEERS = ("admin", "auditor")


class Permission(Enum):
    """Each is what a refusal calls it, and the roles that have it."""

    READ = "read pools, candidates, results, models and jobs", _ALL
    AUDIT = "ask for an audit or a plot", _ALL
    STORE = "store candidates and decisions", _STAFF
    SCORE = "score, explain, advise or train", _STAFF
    ERASE = "erase a candidate", ("admin", "integration")
    PROTECTED = "read protected attributes or the counts of small groups", _OVERSEERS
    LOG = "read the log", _OVERSEERS
    CONFIGURE = "change a pool's spec, settings, models, legal holds or webhooks", ("admin",)
    ACCESS = "grant or revoke access", ("admin",)

    def __init__(self, action: str, roles: tuple[str, ...]) -> None:
        self.action = action
        self.roles = roles


def allows(role: str, permission: Permission) -> bool:
    return role in permission.roles


_FOR_JOBS = {
    "audit": Permission.AUDIT,
    "plot": Permission.AUDIT,
    "audit_export": Permission.PROTECTED,
    "import": Permission.STORE,
    "import_model": Permission.CONFIGURE,
}


def permission_for(kind: str) -> Permission:
    """What it takes to ask for, cancel or retry a kind of job."""
    return _FOR_JOBS.get(kind, Permission.SCORE)
