bikes:
  target: local
  outputs:
    local: &local
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('PGPORT', '5432') | as_number }}"
      user: bikes
      password: ""
      dbname: bikes
      schema: marts
    ci:
      <<: *local
      schema: ci
