# For a connector's own repository, as .github/workflows/connector.yml. It has odp-provider among its devDependencies.
name: connector
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci

      - name: Play every scenario
        run: >
          npx odp check-connector
          --run 'node odata-connector.mjs'
          --rows-command 'node odata-connector.mjs rows'
          --junit reports/connector.xml

      - name: Run a test of our own against the lab
        run: PATH="$PWD/node_modules/.bin:$PATH" ./fault-test.sh

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports
          path: reports
