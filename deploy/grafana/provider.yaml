apiVersion: 1
providers:
  - name: wakeline
    type: file
    options: {path: /etc/grafana/dashboards}
