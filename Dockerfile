FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY src src
RUN UV_PROJECT_ENVIRONMENT=/opt/wakeful uv sync --locked --no-dev --all-extras --no-editable --compile-bytecode

FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends git curl tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data/user wakeful \
    && install -d -o wakeful -g wakeful -m 700 /data /data/user /data/work
COPY --from=build /opt/wakeful /opt/wakeful
RUN ln -s /opt/wakeful/bin/wakeful /usr/local/bin/wakeful
ENV WAKEFUL_HOME=/data/wakeful
USER wakeful
VOLUME /data
WORKDIR /data/work
EXPOSE 8765
HEALTHCHECK --start-period=30s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8765/healthz"]
# tini collects the processes that jobs leave behind.
ENTRYPOINT ["tini", "--", "wakeful"]
CMD ["serve", "--web", "8765", "--host", "0.0.0.0", "--no-link"]
