# Qualifies a backend on every push. Copy it to .github/workflows/ in a repository that `layoutcts new-backend` began,
# and fill in LAYOUTCTS. The last job's status is the verdict, and its artifact holds report.html and junit.xml.
name: conformance

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  # Fill in: the path of a wheel in your repository, or git+URL@COMMIT. The package is on no registry.
  LAYOUTCTS: ""

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install "${LAYOUTCTS:?fill in LAYOUTCTS at the top of this workflow}"
      # Shards merge only if they ran one ISA and one library. So pass --isa if your backend picks it by the CPU, and
      # build in an earlier job if your build is not reproducible.
      - name: Build
        run: |
          cmake -B build
          cmake --build build --parallel
      # Status 1 is failed cases, which the merge judges under the waivers. 3 may be a shard with nothing supported.
      - name: Run
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          status=0
          layoutcts run --backend build/libmy_backend.so --claim claim.toml --profile standard \
            --shard "$SHARD/$SHARDS" --out "shard-$SHARD" || status=$?
          case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}
          overwrite: true
          retention-days: 1

  verdict:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install
        run: pip install "$LAYOUTCTS"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      # `layoutcts waive results > waivers.toml` drafts the waivers from this job's artifact.
      - name: Merge
        run: |
          waivers=()
          if [ -f waivers.toml ]; then waivers=(--waivers waivers.toml); fi
          layoutcts merge shards/* "${waivers[@]}" --out results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: conformance-report
          path: results
          overwrite: true
