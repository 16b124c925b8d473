"""Keep the box open across logins, with systemd or launchd."""
