import {
  booleanOption,
  ConfigError,
  choiceOption,
  INT_MAX,
  integerOption,
  octalOption,
  PORT_MAX,
  secretOption,
  textOption,
  wordsOption,
} from "./option.ts";

const MAX_BIND_ADDRESSES = 16;

export const NETWORK_OPTIONS = {
  port: integerOption({ summary: "The TCP port, or 0 for none.", initial: 6379, max: PORT_MAX }),
  bind: wordsOption({
    summary: "The addresses to listen on; `*` and `::*` are all. One after a `-` is skipped if the machine lacks it.",
    initial: ["127.0.0.1", "-::1"],
    check(addresses) {
      if (addresses.length > MAX_BIND_ADDRESSES) throw new ConfigError("Too many bind addresses specified.");
      // An empty host would mean every address.
      if (!addresses.every((address) => /^-?[\w:*][\w:*.%-]*$/.test(address)))
        throw new ConfigError("argument(s) must be addresses or host names, separated by spaces");
    },
  }),
  "console-port": integerOption({
    summary: "The port on 127.0.0.1 for the web console and Prometheus's `/metrics`, or 0 for none.",
    initial: 0,
    max: PORT_MAX,
    scope: "start",
  }),
  unixsocket: textOption({ summary: "The path of a Unix socket to listen on.", initial: "", scope: "start" }),
  unixsocketperm: octalOption({ summary: "The Unix socket's file mode.", initial: 0, max: 0o777, scope: "start" }),
  "tcp-backlog": integerOption({
    summary: "How many connections may wait to be accepted.",
    initial: 511,
    max: INT_MAX,
    scope: "start",
  }),
  "tcp-keepalive": integerOption({
    summary: "Seconds of silence before TCP probes a client, or 0 for never.",
    initial: 300,
    max: INT_MAX,
  }),
};

export const TLS_OPTIONS = {
  "tls-port": integerOption({ summary: "The port for TLS connections, or 0 for none.", initial: 0, max: PORT_MAX }),
  "tls-cert-file": textOption({ summary: "The PEM file with the server's certificate and its chain.", initial: "" }),
  "tls-key-file": textOption({ summary: "The PEM file with the server's private key.", initial: "" }),
  "tls-key-file-pass": secretOption("The passphrase of that key."),
  "tls-cluster": booleanOption({ summary: "Whether the cluster bus and MIGRATE use TLS.", initial: false }),
  "tls-client-cert-file": textOption({
    summary: "The certificate for connections to other servers. By default, the server's own.",
    initial: "",
  }),
  "tls-client-key-file": textOption({ summary: "The private key for connections to other servers.", initial: "" }),
  "tls-client-key-file-pass": secretOption("The passphrase of that key."),
  "tls-auth-clients": choiceOption({
    summary: "Whether clients need a certificate. With `optional`, one that is shown must still be valid.",
    choices: ["no", "yes", "optional"],
    initial: "yes",
  }),
  "tls-ca-cert-file": textOption({ summary: "A PEM file with the authorities that sign for peers.", initial: "" }),
  "tls-ca-cert-dir": textOption({ summary: "A folder of such files, named as by `openssl rehash`.", initial: "" }),
  "tls-protocols": textOption({
    summary: 'The versions to offer, such as `"TLSv1.3"`. Empty for `"TLSv1.2 TLSv1.3"`.',
    initial: "",
  }),
  "tls-ciphers": textOption({ summary: "The ciphers up to TLS 1.2, as an OpenSSL cipher list.", initial: "" }),
  "tls-ciphersuites": textOption({ summary: "The cipher suites of TLS 1.3, separated by colons.", initial: "" }),
  "tls-prefer-server-ciphers": booleanOption({
    summary: "Whether the server's order of ciphers counts, rather than the client's.",
    initial: false,
  }),
  "tls-dh-params-file": textOption({ summary: "A PEM file of parameters for the DHE ciphers.", initial: "" }),
  "tls-session-caching": booleanOption({ summary: "Whether clients may resume TLS sessions.", initial: true }),
  "tls-session-cache-timeout": integerOption({
    summary: "Seconds for which a TLS session can be resumed.",
    initial: 300,
    max: INT_MAX,
  }),
};
