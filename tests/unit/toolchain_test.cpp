#include "tilecheck/core/error.h"
#include "tilecheck/toolchain/compile_database.h"
#include "tilecheck/toolchain/process.h"

#include <doctest/doctest.h>

using namespace tilecheck;
using namespace tilecheck::toolchain;
using Words = std::vector<std::string>;

namespace {

CompileOptions parse(std::string_view line, Dialect dialect = Dialect::Nvcc) {
  CompileOptions options;
  options.add(splitWords(line), "/build", dialect);
  return options;
}

} // namespace

TEST_CASE("words are split as by a shell, and quoted back") {
  CHECK(splitWords(R"(a "b c" d\ e 'f\g' "" -DX=\"y\")") == Words{"a", "b c", "d e", "f\\g", "", "-DX=\"y\""});
  for (const std::string word : {"", "plain", "it's $HOME", "a\tb"}) CHECK(splitWords(quoteWord(word)) == Words{word});
}

TEST_CASE("nvcc splits lists at commas and Clang does not") {
  CHECK(parse("-DA=1,B=2 -U C").clangArguments() == Words{"-DA=1", "-DB=2", "-UC"});
  CHECK(parse("-DA=1,B=2", Dialect::Clang).clangArguments() == Words{"-DA=1,B=2"});
  CHECK(parse("-DA=1,B=2", Dialect::Clang).nvccArguments() == Words{"-DA=1\\,B=2"});
  CHECK(parse(R"('-DA=1\,2' '-DS="x,y"')").clangArguments() == Words{"-DA=1,2", "-DS=\"x,y\""});
}

TEST_CASE("every spelling of a path gives an absolute one") {
  CHECK(parse("-isystem=/p -isystem q -I../r --include-path s,/t").clangArguments() ==
        Words{"-I/r", "-I/build/s", "-I/t", "-isystem", "/p", "-isystem", "/build/q"});
}

TEST_CASE("a value is never taken for an input or an option") {
  const CompileOptions options =
      parse("-MT a.o -MF a.d -Xptxas -O1 -Werror all-warnings -lineinfo -x cu -c a.cpp -o a.o");
  CHECK(options.inputs == std::vector<Path>{"/build/a.cpp"});
  CHECK(options.nvccArguments() == Words{"--ptxas-options=-O1"});
  CHECK(options.linkFlags.empty());
  CHECK(options.forcesCuda);
  CHECK_THROWS_WITH_AS(parse("-I"), "the compiler option '-I' needs a value", Error);
}

TEST_CASE("targets come from each option that names them") {
  using Targets = std::vector<Target>;
  CHECK(parse("-gencode arch=compute_80,code=[sm_86,compute_80] -gencode=code=sm_90a,arch=compute_90a").targets ==
        Targets{{"sm_80", "sm_86"}, {"sm_80", "sm_80"}, {"sm_90a", "sm_90a"}});
  CHECK(parse("-code=sm_86,sm_89 -arch=sm_75 -arch=compute_80").targets ==
        Targets{{"sm_80", "sm_86"}, {"sm_80", "sm_89"}});
  CHECK(parse("--offload-arch=sm_86,sm_90", Dialect::Clang).targets == Targets{{"sm_86", "sm_86"}, {"sm_90", "sm_90"}});
}

TEST_CASE("the host compiler's macros come before nvcc's, and the preprocessor's after") {
  CHECK(parse("-Wp,-DN=3,-MD,a.d -DN=2 -Xcompiler -DN=1").clangArguments() == Words{"-DN=1", "-DN=2", "-DN=3"});
}

TEST_CASE("macros and paths for the host compiler count for device code") {
  const CompileOptions options = parse("-Xcompiler=-fPIC,-DN=3 -Xcompiler -isystem,/p -Xcompiler '-Wall -fopenmp'");
  CHECK(options.clangArguments() == Words{"-DN=3", "-isystem", "/p"});
  CHECK(options.hostFlags == Words{"-fPIC", "-Wall", "-fopenmp"});
}

TEST_CASE("a database's commands follow options files, and a header gets the nearest") {
  const TemporaryFolder folder;
  const Path root = canonical(folder.path());
  writeFile(root / "flags.rsp", "-I\"my headers\"\r\n-DN=4\r\n");
  writeFile(root / "loop.rsp", "--options-file loop.rsp");
  writeFile(root / "compile_commands.json", R"([
    {"directory": ".", "file": "near/a.cu", "command": "ccache /cuda/bin/nvcc --options-file flags.rsp -c near/a.cu"},
    {"directory": ".", "file": "far/b.cpp", "arguments": ["clang++", "-xcuda", "-c", "far/b.cpp"]}])");

  const CompileDatabase database(root);
  const CompileCommand *command = database.nearest(root / "near/a.cuh");
  REQUIRE(command == database.find(root / "near/a.cu"));
  CHECK(command->options().clangArguments() == Words{"-DN=4", "-I" + (root / "my headers").string()});
  CHECK(command->options().toolkit == "/cuda");
  CHECK(database.find(root / "far/b.cpp")->isCuda);
  CHECK_THROWS_AS(CompileOptions().add(Words{"-optf", "loop.rsp"}, root), Error);
}

TEST_CASE("a child's output, status and signal come back") {
  const Ending ending = runCaptured({{"sh", "-c", "echo $WORD; pwd >&2; exit 3"}, {{"WORD", "hello"}}, "/"});
  CHECK(ending.output == "hello\n/\n");
  CHECK(ending.status == 3);
  CHECK(runCaptured({{"sh", "-c", "kill -TERM $$"}}).signal == 15);
  CHECK_THROWS_AS(runCaptured({{"/no/such/program"}}), Error);
}
