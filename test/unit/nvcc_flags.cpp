#include "driver/nvcc_flags.h"

#include <gmock/gmock.h>

namespace mapsc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

CompilerFlags translate(const std::vector<std::string> &flags) { return llvm::cantFail(translateNvccFlags(flags)); }
std::string failure(const std::vector<std::string> &flags) { return toString(translateNvccFlags(flags).takeError()); }

TEST(NvccFlags, EverySpellingOfFmadIsUnderstood) {
  EXPECT_TRUE(translate({}).contract);
  for (const std::string name : {"--fmad", "-fmad"}) {
    EXPECT_FALSE(translate({name + "=false"}).contract);
    EXPECT_FALSE(translate({name, "false"}).contract);
    EXPECT_TRUE(translate({name, "false", name + "=true"}).contract);
    EXPECT_FALSE(translate({name, "false", "--use_fast_math"}).contract);
  }
}

TEST(NvccFlags, EverySpellingOfAnIncludePathIsUnderstood) {
  EXPECT_THAT(translate({"-Ia", "-I", "b", "-I=c", "--include-path=d", "--include-path", "e f", "-Ig=h"}).clang,
              ElementsAre("-Ia", "-Ib", "-Ic", "-Id", "-Ie f", "-Ig=h"));
}

TEST(NvccFlags, ListsSplitAtCommasThatAreNeitherQuotedNorEscaped) {
  EXPECT_THAT(translate({"-DA=1,B=2", R"(-DS="a,b")", R"(-DT=a\,b)", R"(-DQ=\"q r\")", "-UA,B"}).clang,
              ElementsAre("-DA=1", "-DB=2", R"(-DS="a,b")", "-DT=a,b", R"(-DQ="q r")", "-UA", "-UB"));
}

TEST(NvccFlags, HostFlagsComeFirstAndOnlyThoseThatChangeAParse) {
  CompilerFlags flags = translate({"-DN", "-Xcompiler", "-DH -Wall,-funsigned-char,-fno-such-flag", "-pthread"});
  EXPECT_THAT(flags.clang, ElementsAre("-D", "H", "-funsigned-char", "-pthread", "-DN"));
}

TEST(NvccFlags, ValuesOfOtherOptionsAreNotTakenForFlags) {
  CompilerFlags flags = translate({"-Xptxas", "-O1", "-gencode", "arch=compute_90,code=sm_90", "-lineinfo"});
  EXPECT_THAT(flags.clang, IsEmpty());
  EXPECT_THAT(flags.link, IsEmpty());
  EXPECT_TRUE(flags.namesArchitecture);
}

TEST(NvccFlags, ACompileCommandLosesItsInputAndOutputs) {
  EXPECT_THAT(translate({"-O3", "-MD", "-MT", "a.o", "-MF", "a.d", "-x", "cu", "-c", "a.cu", "-o", "a.o"}).nvcc,
              ElementsAre("-O3"));
}

TEST(NvccFlags, BadValuesAreErrorsThatSayWhatToDo) {
  EXPECT_EQ(failure({"--fmad=no"}), "'no' is no value for --fmad; use true or false");
  EXPECT_EQ(failure({"-I"}), "'-I' has no value; give one after it");
}

} // namespace
} // namespace mapsc
