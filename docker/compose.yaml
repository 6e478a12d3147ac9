# Write the root password to secrets/root-password first. See docs/deploy.md.
name: varo

services:
  varo:
    image: varo:local
    build: ..
    # The image is built here, and never taken from a registry.
    pull_policy: never
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000
    environment:
      SURREAL_USER: root
      SURREAL_PASS_FILE: /run/secrets/root-password
    secrets:
      - root-password
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp:size=64m,mode=1777
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    # Varo reads this limit from its cgroup.
    mem_limit: 2g
    memswap_limit: 2g
    # Requests drain for up to 20 s, and then the store closes.
    stop_grace_period: 60s

secrets:
  root-password:
    file: secrets/root-password

volumes:
  data:
