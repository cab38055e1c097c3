# See docs/operations.md. The commands here are tested, but the image has not been built with a container engine.
FROM node:22-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
WORKDIR /opt/redshank
COPY --from=build /source/package.json ./
COPY --from=build /source/node_modules node_modules
COPY --from=build /source/dist dist
COPY deploy/entrypoint.sh deploy/health-check.sh ./
RUN chmod 755 *.sh dist/redshank*.cjs \
  && for name in redshank redshank-cli redshank-sentinel; do ln -s "$PWD/dist/$name.cjs" "/usr/local/bin/$name"; done \
  && install -d -o node -g node -m 700 /data

# The user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 6379
STOPSIGNAL SIGTERM
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["/opt/redshank/health-check.sh"]
ENTRYPOINT ["/opt/redshank/entrypoint.sh"]
