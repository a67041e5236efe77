# For the Compose stack. Names are looked up in DNS, so that every replica is scraped.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: wakeline-api
    dns_sd_configs:
      - {names: [api], type: A, port: 8080}
  - job_name: wakeline-worker
    dns_sd_configs:
      - {names: [worker], type: A, port: 9090}
