assets:
  - name: gateway
    zone: dmz
    value: high
    software: [{vendor: Palo Alto Networks, product: PAN-OS, version: 11.0.3}]
  - name: website
    zone: public
    value: low
    os: Linux
    software: [Apache HTTP Server 2.4.49, OpenSSL 1.1.1w]
  - name: shop
    zone: apps
    value: high
    os: Linux
    software:
      - Apache Tomcat 9.0.30
      - pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1
      - pkg:maven/org.springframework/spring-beans@5.3.18
      - pkg:npm/lodash@4.17.15
  - name: ledger
    zone: core
    value: critical
    os: Linux
    software:
      - PostgreSQL 14.9
      - sudo 1.8.31
      - pkg:pypi/django@3.2.1
      - {vendor: Example Corp, product: Ledger Sync, version: "4.2"}
reach:
  internet: ["dmz:443", "public:80,443"]
  dmz: [apps]
  apps: ["core:443,5432"]
targets: [ledger]
