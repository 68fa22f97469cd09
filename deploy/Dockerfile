# From the repository's root: docker build --file deploy/Dockerfile --tag caveman-proxy .
FROM node:26-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.ts --no-types && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:26-slim
WORKDIR /app
COPY --from=build /source/package.json /source/LICENSE ./
COPY --from=build /source/node_modules node_modules
COPY --from=build /source/dist dist
RUN ln -s /app/dist/caveman.js /usr/local/bin/caveman \
  && install --directory --owner 1000 --group 1000 --mode 0700 /data
ENV CAVEMAN_HOME=/data CAVEMAN_LISTEN=0.0.0.0:8787
USER 1000:1000
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["node", "/app/dist/caveman-proxy.js"]
CMD ["serve"]
