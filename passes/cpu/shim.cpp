#include "passes/cpu/shim.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

int shim_processor_has(const char *triple, const char *cpu, const char *features,
                       const char *feature) {
  std::string unused;
  llvm::Triple parsed(triple);
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(parsed, unused);
  using Info = std::unique_ptr<llvm::MCSubtargetInfo>;
  if (!target || !Info(target->createMCSubtargetInfo(parsed, "", ""))->isCPUStringValid(cpu))
    return -1;
  Info info(target->createMCSubtargetInfo(parsed, cpu, features));
  return llvm::any_of(info->getEnabledProcessorFeatures(),
                      [&](const auto &enabled) { return llvm::StringRef(enabled.Key) == feature; });
}
