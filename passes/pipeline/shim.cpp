// Registers C functions as passes, patterns and interfaces.
#include "passes/pipeline/shim.h"
#include "dialect/GatherDialect.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Rewrite.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

extern "C" {
#include "passes/fold/fold.h"
#include "passes/ops/reify.h"
}

using namespace mlir;
using namespace mlir::gather;

namespace {

class PassInC : public OperationPass<ModuleOp> {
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
    if (!info.run(wrap(getOperation().getOperation()), values))
      signalPassFailure();
  }

private:
  const PassSpec &info;
  std::optional<Option<std::string>> texts[MAX_PASS_OPTIONS];
  std::optional<Option<bool>> flags[MAX_PASS_OPTIONS];
};

template <typename Op>
struct Reification : ReifyRankedShapedTypeOpInterface::ExternalModel<Reification<Op>, Op> {
  FailureOr<OpFoldResult> reifyDimOfResult(Operation *op, OpBuilder &builder, int result,
                                           int dimension) const {
    auto type = cast<ShapedType>(op->getResult(result).getType());
    if (type.hasRank() && !type.isDynamicDim(dimension))
      return OpFoldResult(builder.getIndexAttr(type.getDimSize(dimension)));
    IRRewriter rewriter(builder);
    Block *block = builder.getInsertionBlock();
    Operation *before =
        builder.getInsertionPoint() == block->end() ? nullptr : &*builder.getInsertionPoint();
    Value size =
        unwrap(reify_size(wrap(op), result, dimension, wrap(static_cast<RewriterBase *>(&rewriter)),
                          wrap(block), wrap(before)));
    if (!size)
      return failure();
    return OpFoldResult(size);
  }

  FailureOr<SmallVector<OpFoldResult>> reifyShapeOfResult(Operation *op, OpBuilder &builder,
                                                          int result) const {
    auto type = dyn_cast<RankedTensorType>(op->getResult(result).getType());
    if (!type)
      return failure();
    SmallVector<OpFoldResult> sizes;
    for (int d = 0; d < type.getRank(); d++) {
      FailureOr<OpFoldResult> size = reifyDimOfResult(op, builder, result, d);
      if (failed(size))
        return failure();
      sizes.push_back(size.value_or(OpFoldResult()));
    }
    return sizes;
  }

  LogicalResult reifyResultShapes(Operation *op, OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    for (int result = 0; result < static_cast<int>(op->getNumResults()); result++) {
      FailureOr<SmallVector<OpFoldResult>> sizes = reifyShapeOfResult(op, builder, result);
      if (failed(sizes))
        return failure();
      shapes.push_back(sizes.value_or(SmallVector<OpFoldResult>()));
    }
    return success();
  }
};

template <typename Op> LogicalResult foldInC(Op op, PatternRewriter &rewriter) {
  return success(
      fold_canonicalize(wrap(op.getOperation()), wrap(static_cast<RewriterBase *>(&rewriter))));
}

template <typename... Ops> void extend(MLIRContext *context, GatherDialect *dialect) {
  passes_load_folding_dialects(wrap(context));
  (Ops::template attachInterface<Reification<Ops>>(*context), ...);
  dialect->addCanonicalizationPatterns = [](RewritePatternSet &patterns) {
    (patterns.add(foldInC<Ops>), ...);
  };
}

} // namespace

void shim_register_passes(const PassSpec *passes, int count) {
  for (const PassSpec &info : ArrayRef(passes, count))
    registerPass([&info] { return std::make_unique<PassInC>(info); });
}

void shim_register_extension(MlirDialectRegistry registry) {
  unwrap(registry)->addExtension(&extend<
#define GET_OP_LIST
#include "GatherOps.cpp.inc"
                                 >);
}
