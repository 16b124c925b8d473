"""Where a team keeps its repos: GitHub, or Gitea and Forgejo. One protocol serves both."""
