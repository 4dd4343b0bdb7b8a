// A compiler that has MLIR already: it builds a gather op, and runs passes on it.
#include <gather/GatherDialect.h>
#include <gather/mlir.h>

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>

using namespace mlir;

int main() {
  MLIRContext context;
  context.loadDialect<gather::GatherDialect, func::FuncDialect>();
  mlirRegisterGatherPasses();

  ImplicitLocOpBuilder builder(UnknownLoc::get(&context), &context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(builder);
  builder.setInsertionPointToEnd(module->getBody());
  Type table = RankedTensorType::get({100, 8}, builder.getF32Type());
  Type ids = RankedTensorType::get({5}, builder.getI64Type());
  auto function =
      func::FuncOp::create(builder, "lookup", builder.getFunctionType({table, ids}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());

  // The result's type is inferred.
  auto take = gather::TakeOp::create(builder, function.getArgument(0), function.getArgument(1));
  func::ReturnOp::create(builder, take.getResult());
  function.setType(builder.getFunctionType({table, ids}, take.getType()));

  PassManager passes(&context);
  if (failed(parsePassPipeline("gather-fold,gather-to-linalg", passes)) ||
      failed(passes.run(*module)))
    return 1;
  module->print(llvm::outs());
}
