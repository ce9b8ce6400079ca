#include "tilecheck/core/error.h"
#include "tilecheck/report/formats.h"
#include "tilecheck/toolchain/files.h"

#include <doctest/doctest.h>

using namespace tilecheck;

namespace {

Report sampleReport(const std::string &file) {
  Report report;
  report.add(Finding{.rule = &rules::MissingBarrier,
                     .severity = Severity::Warning,
                     .kernel = "k",
                     .message = "a \"race\"",
                     .place = {file, 1, 6},
                     .related = {{{file, 2, 0}, "the write"}},
                     .help = "add a barrier",
                     .witness = Witness{.grid = {2, 1, 1}, .threads = {{1, 0, 0}}, .byte = -4}});
  report.kernels.push_back({"k", {file, 1, 1}, Verdict::Unknown, {&rules::OutOfTile}, {"n <= 4"}, {"a loop"}});
  report.add(
      LaunchResult{.kernel = "k", .wavefronts = 8, .idealWavefronts = 2, .lines = {{file, 2, 2, 8, 2}}, .count = 3});
  return report;
}

bool holds(const std::string &text, std::string_view part) { return text.find(part) != std::string::npos; }

} // namespace

TEST_CASE("JSON reads back as it was written") {
  const Report original = sampleReport("a.cu"), copy = report::fromJson(report::toJsonLine(original));
  CHECK(copy.findings.at(0).witness == original.findings[0].witness);
  CHECK(copy.findings.at(0).related == original.findings[0].related);
  CHECK(copy.launches == original.launches);
  CHECK(report::toText(copy, false) == report::toText(original, false));
  CHECK_THROWS_AS(report::fromJson("{\"schema\": 2}"), Error);
  CHECK_THROWS_AS(report::fromJson("{"), Error);
}

TEST_CASE("the caret follows tabs and wide characters, and the source cannot steer the terminal") {
  const toolchain::TemporaryFolder folder;
  const std::string file = folder.path() / "a.cu";
  toolchain::writeFile(file, "\xEF\xBB\xBF\t\xC3\xA9= x;\r\n\x1b[2Jy;\r\n");
  const std::string text = report::toText(sampleReport(file), false);
  CHECK(holds(text, "    1 | \t\xC3\xA9= x;\n      | \t   ^\n"));
  CHECK(holds(text, "    2 | ?[2Jy;\n"));
  CHECK_FALSE(holds(text, "\x1b"));
  CHECK(holds(report::toText(sampleReport(file), true), "\x1b[1;33mwarning:"));
}

TEST_CASE("the text adds launches up") {
  const std::string text = report::toText(sampleReport("a.cu"), false);
  CHECK(holds(text, "k: 24 shared-memory wavefronts in 3 launches, ideally 6"));
}

TEST_CASE("the exit status follows the threshold, and undone work outranks it") {
  Report report = sampleReport("a.cu");
  CHECK(report::exitStatus(report, Severity::Error) == 0);
  CHECK(report::exitStatus(report, Severity::Warning) == 1);
  report.addError("a file did not parse");
  CHECK(report::exitStatus(report, Severity::Error) == 2);
}

TEST_CASE("names and source text stay text in every format") {
  Report report = sampleReport("a,b: c.cu");
  report.findings[0].message = "<b>100%</b> of tile[1](x)\n::error::forged";
  CHECK(holds(report::toGithub(report), "::warning title=tilecheck missing-barrier,file=a%2Cb%3A c.cu,line=1,col=6::"
                                        "a,b: c.cu:1:6: <b>100%25</b> of tile[1](x)%0A::error::forged%0A"));
  CHECK(holds(report::toHtml(report), "&#60;b&#62;100%&#60;/b&#62;"));
  CHECK(holds(report::toSarif(report), "tile[1] (x)"));
  CHECK(holds(report::toSarif({.notices = {"v{0}"}}), "v{{0}}"));
  CHECK(holds(report::toSarif(report), R"("uri": "a%2Cb%3A%20c.cu")"));
}

TEST_CASE("a SARIF fingerprint survives moved lines, but not changed ones") {
  const toolchain::TemporaryFolder folder;
  const auto fingerprint = [&](std::string_view source, unsigned line) {
    Report report = sampleReport(folder.path() / "a.cu");
    toolchain::writeFile(report.findings[0].place.file, source);
    report.findings[0].place.line = line;
    const std::string sarif = report::toSarif(report);
    return sarif.substr(sarif.find("tilecheck/v1"));
  };
  CHECK(fingerprint("x = s[i];\n", 1) == fingerprint("\n  x = s[i];\n", 2));
  CHECK(fingerprint("x = s[i];\n", 1) != fingerprint("x = s[j];\n", 1));
}
