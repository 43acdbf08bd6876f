# vastream with its lab and airflow extras: the services, Spark's master and workers, and Airflow.
FROM python:3.11.13-slim-bookworm AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/venv/bin:$PATH VASTREAM_CACHE=/opt/cache

FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends maven
COPY requirements/lab.txt /source/
RUN python -m venv /opt/venv && pip install --no-cache-dir --require-hashes -r /source/lab.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source
RUN python -c "from vastream.lab.programs import jars; jars('spark', print)"

FROM base
COPY --from=build /opt /opt
RUN useradd --create-home --uid 1001 vastream && install -d -o vastream /secrets /airflow /home/vastream/data
USER vastream
WORKDIR /home/vastream
RUN vastream init .
CMD ["vastream", "--help"]
