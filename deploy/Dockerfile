# From the repository's root: docker build -f deploy/Dockerfile -t wakeline:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/wakeline \
    && /opt/wakeline/bin/pip install --no-cache-dir --constraint constraints.txt '.[datazone,mcp,msk]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home --shell /usr/sbin/nologin wakeline
COPY --from=build /opt/wakeline /opt/wakeline
ENV PATH=/opt/wakeline/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WAKELINE_HOST=0.0.0.0
# A number, so that Kubernetes can see that it is not root.
USER 10001:10001
# Writable, for the checkpoints of `wakeline pull`.
WORKDIR /home/wakeline
EXPOSE 8080 9090
ENTRYPOINT ["wakeline"]
CMD ["api"]
