"""The two examples that `explain` gives for each rule behave as it says."""

import re

# These need the source, which PTX no longer shows.
LINT_ONLY = {"index-overflow", "overwritten-tile", "view-overlap"}


def rule_examples(tilecheck):
    """For each rule, its faulty and its correct example as (body, launch)."""
    rules = [line.split()[0] for line in tilecheck("explain").stdout.splitlines()]
    pattern = re.compile(r"float \*out\) (\{.*?\n    \})\n    example<<<(.*?)>>>", re.S)
    return {rule: pattern.findall(tilecheck("explain", rule).stdout) for rule in rules}


def program(examples):
    """One kernel for each example, named like bad_out_of_tile; the program's argument chooses which is launched."""
    kernels, launches = "", ""
    for rule, pair in examples.items():
        for quality, (body, launch) in zip(["bad", "good"], pair, strict=True):
            name = f"{quality}_{rule.replace('-', '_')}"
            kernels += f"__global__ void {name}(const float *in, float *out) {body}\n"
            launches += f'  if (strcmp(argv[1], "{quality} {rule}") == 0) {name}<<<{launch}>>>(in, out);\n'
    return f"""#include <cuda_pipeline.h>
#include <string.h>
{kernels}
int main(int, char **argv) {{
  float *in, *out;
  cudaMalloc(&in, 4096 * sizeof(float));
  cudaMalloc(&out, 4096 * sizeof(float));
{launches}}}
"""


def test_run_reports_each_faulty_example_and_no_correct_one(tilecheck):
    examples = rule_examples(tilecheck)
    source = tilecheck.write("rules.cu", program(examples))
    for rule in examples:
        good = tilecheck.check("run", source, "--", f"good {rule}")
        good.assert_clean()
        assert rule not in [finding["rule"] for finding in good.findings]
        if rule not in LINT_ONLY:
            assert rule in [finding["rule"] for finding in tilecheck.check("run", source, "--", f"bad {rule}").findings]
