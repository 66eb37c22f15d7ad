"""What exploiting a flaw can give, and how far each gain meets what another flaw needs."""

ROOT, CODE, FILE_WRITE = "code-as-root", "code-as-user", "file-write"
ADMIN, LOGIN, CREDENTIALS = "admin-rights", "login-bypass", "credentials"
FILE_READ, DATA, REQUEST = "file-read", "database-access", "inside-request"
SESSION, PROTECTION, LEAK, CRASH = "victim-session", "protection-bypass", "information", "denial-of-service"
TAMPERING = "altered-data"

WORDS = {
    ROOT: "code execution as root",
    CODE: "code execution as a user",
    FILE_WRITE: "file write",
    ADMIN: "admin rights",
    LOGIN: "a bypassed login",
    CREDENTIALS: "credentials",
    DATA: "database access",
    FILE_READ: "file read",
    REQUEST: "a request from the inside",
    SESSION: "a victim's session",
    PROTECTION: "a bypassed protection",
    TAMPERING: "altered data",
    LEAK: "leaked information",
    CRASH: "denial of service",
}
"""The most far-reaching first."""

RUNS_CODE = {ROOT: 1.0, CODE: 1.0, FILE_WRITE: 0.5}
"""How surely each gives a foothold. A written file must still be one that gets run."""

LOGINS = {"user": "a user's login", "admin": "an admin's login"}
LOGS_IN = {
    ADMIN: {"user": 1.0, "admin": 1.0},
    LOGIN: {"user": 1.0, "admin": 0.7},
    CREDENTIALS: {"user": 0.8, "admin": 0.6},
    DATA: {"user": 0.6, "admin": 0.5},
    FILE_READ: {"user": 0.5, "admin": 0.4},
    REQUEST: {"user": 0.4, "admin": 0.4},
}
"""How surely each stands in for a user's or an admin's login: files and tables hold passwords, and many services
trust a request from their own host."""
