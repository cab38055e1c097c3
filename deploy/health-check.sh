#!/bin/sh
# Succeeds if the server answers. Asking for a password is an answer, so the check needs none.
# HEALTH_CHECK_FLAGS are redshank-cli's, for another port or for TLS; they are split at spaces.
reply=$(redshank-cli -t 3 ${HEALTH_CHECK_FLAGS-} PING 2>&1)
echo "$reply"
case "$reply" in
  *PONG | NOAUTH*) exit 0 ;;
  *) exit 1 ;;
esac
