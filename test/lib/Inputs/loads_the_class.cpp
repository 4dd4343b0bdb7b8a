// A host that loads the dialect's class, and registers nothing, gets all that the ops can do.
#include <gather/GatherDialect.h>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Interfaces/TilingInterface.h>
#include <mlir/Interfaces/ValueBoundsOpInterface.h>

using namespace mlir;

int main() {
  MLIRContext context;
  context.loadDialect<gather::GatherDialect>();
  ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder);
  builder.setInsertionPointToEnd(module->getBody());
  Value table = arith::ConstantOp::create(builder, builder.getI32TensorAttr({10, 20, 30}));
  Value ids = arith::ConstantOp::create(builder, builder.getI32TensorAttr({2, 0}));

  DenseElementsAttr folded;
  matchPattern(builder.createOrFold<gather::TakeOp>(table, ids), m_Constant(&folded));
  Operation *take = gather::TakeOp::create(builder, table, ids);
  RewritePatternSet patterns(&context);
  take->getDialect()->getCanonicalizationPatterns(patterns);
  auto fits = [&](Type type) {
    return gather::TakeOp::isCompatibleReturnTypes(take->getResultTypes(), type);
  };
  Type i32 = builder.getI32Type();
  const bool holds[] = {
      folded == builder.getI32TensorAttr({30, 10}),
      !patterns.getNativePatterns().empty(),
      isa<bufferization::BufferizableOpInterface>(take),
      isa<TilingInterface>(take),
      isa<ValueBoundsOpInterface>(take),
      isa<ReifyRankedShapedTypeOpInterface>(take),
      fits(RankedTensorType::get({ShapedType::kDynamic}, i32)),
      fits(UnrankedTensorType::get(i32)),
      !fits(RankedTensorType::get({3}, i32)),
      !fits(RankedTensorType::get({2}, builder.getF32Type())),
  };
  const bool *failed = llvm::find(holds, false);
  return failed == std::end(holds) ? 0 : 1 + static_cast<int>(failed - holds);
}
