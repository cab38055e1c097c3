#!/bin/sh
# The container's entry point. `exec` lets the server get the stop signal, and save before it ends.
set -eu

case "${1-}" in
  # As a command, the server's name is optional. Compose files that were written for Redis have the second.
  redshank | redis-server) shift ;;
  redshank-cli | redshank-sentinel | sh | bash) exec "$@" ;;
esac

case "${1-}" in
  --help | --version) exec redshank "$@" ;;
  # A later --bind wins. Protected mode stays on, so other machines need a password.
  "" | --*) exec redshank --bind '*' '-::*' "$@" ;;
  # A config file says for itself where to listen.
  *) exec redshank "$@" ;;
esac
