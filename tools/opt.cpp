// mlir-opt with the gather dialect and its passes.
#include "gather/mlir.h"
#include "lib/mlir/source.h"
#include "tools/common/exhaustion.h"

#include "mlir/CAPI/IR.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

// Some editors start a file with a byte order mark, which MLIR's parser refuses.
static std::unique_ptr<llvm::MemoryBuffer> openInput(llvm::StringRef path, std::string *error) {
  auto file = mlir::openInputFile(path, error);
  llvm::StringRef text = file ? file->getBuffer() : "";
  Error refusal;
  if (file && !source_check_nesting(text.data(), text.size(),
                                    file->getBufferIdentifier().str().c_str(), &refusal)) {
    *error = refusal.text.chars;
    return nullptr;
  }
  if (text.consume_front("\xEF\xBB\xBF"))
    return llvm::MemoryBuffer::getMemBufferCopy(text, file->getBufferIdentifier());
  return file;
}

int main(int argc, char **argv) {
  llvm::InitLLVM initialised(argc, argv);
  exhaustion_exits_cleanly();
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  mlir::registerAllPasses();
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__gather__(), wrap(&registry));
  mlirRegisterGatherPasses();

  auto [inputPath, outputPath] =
      mlir::registerAndParseCLIOptions(argc, argv, "mlir-opt with the gather dialect\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  // What these passes import is mostly unregistered.
  for (llvm::StringRef argument : llvm::ArrayRef(argv, argc))
    for (const char *pass : {"gather-import", "gather-cpu-pipeline", "gather-gpu-pipeline"})
      if (argument.contains(pass))
        config.allowUnregisteredDialects(true);

  std::string error;
  auto input = config.shouldShowDialects() || config.shouldListPasses()
                   ? llvm::MemoryBuffer::getMemBuffer("")
                   : openInput(inputPath, &error);
  auto output = input ? mlir::openOutputFile(outputPath, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return EXIT_FAILURE;
  }
  if (failed(mlir::MlirOptMain(output->os(), llvm::MemoryBuffer::getMemBuffer(*input), registry,
                               config))) {
    Text advice = source_advise_on_syntax(input->getBufferStart(), input->getBufferSize());
    if (advice.length)
      llvm::errs() << input->getBufferIdentifier() << ": " << advice.chars << "\n";
    return EXIT_FAILURE;
  }
  output->keep();
}
