#include "fat_binary.h"
#include "fuzzer.h"

#include <fatbinary_section.h>

#include <cstring>

void fuzz(std::string_view input) {
  // A container has no size but its own word for it, which the linker has made true.
  constexpr uint16_t kHeaderBytes = 16;
  if (input.size() < kHeaderBytes) return;
  std::string container(input);
  const uint64_t contentBytes = input.size() - kHeaderBytes;
  std::memcpy(&container[6], &kHeaderBytes, sizeof kHeaderBytes);
  std::memcpy(&container[8], &contentBytes, sizeof contentBytes);

  const __fatBinC_Wrapper_t wrapper{FATBINC_MAGIC, FATBINC_VERSION,
                                    reinterpret_cast<const unsigned long long *>(container.data())};
  for (const auto &object : tilecheck::cuda::readFatBinary(&wrapper))
    for (const tilecheck::cuda::CodeImage &image : object.ptx)
      // Room for a large module is legal, and only slow.
      if (image.plainBytes < 1 << 20 || image.plainBytes > 1 << 30) image.text();
}
