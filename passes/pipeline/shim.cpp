// Registers C functions as passes, which may run on any op.
#include "passes/pipeline/shim.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace {

class PassInC : public OperationPass<> {
public:
  explicit PassInC(const PassSpec &info)
      : OperationPass(TypeID::getFromOpaquePointer(&info)), info(info) {
    for (int i = 0; i < MAX_PASS_OPTIONS && info.options[i].name; i++) {
      const PassOption &option = info.options[i];
      if (option.default_value)
        texts[i].emplace(*this, option.name, llvm::cl::desc(option.help),
                         llvm::cl::init(option.default_value));
      else
        flags[i].emplace(*this, option.name, llvm::cl::desc(option.help));
    }
  }
  StringRef getName() const final { return info.name; }
  StringRef getArgument() const final { return info.name; }
  StringRef getDescription() const final { return info.summary; }
  std::unique_ptr<Pass> clonePass() const final { return std::make_unique<PassInC>(info); }

  void getDependentDialects(DialectRegistry &registry) const final {
    passes_insert_dialects(wrap(&registry));
    OpPassManager upstream;
    if (info.upstream_passes && succeeded(parsePassPipeline(info.upstream_passes, upstream)))
      upstream.getDependentDialects(registry);
  }

  void runOnOperation() final {
    const char *values[MAX_PASS_OPTIONS];
    for (int i = 0; i < MAX_PASS_OPTIONS; i++) {
      auto &text = texts[i];
      auto &flag = flags[i];
      values[i] = text ? text->c_str() : flag && *flag ? "true" : "false";
    }
    if (!passes_run(&info, wrap(getOperation()), values))
      signalPassFailure();
  }

private:
  const PassSpec &info;
  std::optional<Option<std::string>> texts[MAX_PASS_OPTIONS];
  std::optional<Option<bool>> flags[MAX_PASS_OPTIONS];
};

} // namespace

void shim_register_passes(const PassSpec *passes, int count) {
  for (const PassSpec &info : ArrayRef(passes, count))
    registerPass([&info] { return std::make_unique<PassInC>(info); });
}
