# docker build -t flightd .
# docs/install.md says how to run the image.

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN go run ./internal/dist -out /dist "linux/$TARGETARCH" \
    && mkdir -p /image/opt/flightd /image/etc/ssl/certs /image/tmp /data \
    && chmod 1777 /image/tmp \
    && tar -xzf /dist/*.tar.gz --strip-components=1 -C /image/opt/flightd \
    && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
# flightd refuses this address until it is given logins and TLS.
ENV PATH=/opt/flightd FLIGHTD_LISTEN=0.0.0.0:32010
EXPOSE 32010
ENTRYPOINT ["flightd"]
CMD ["serve"]
