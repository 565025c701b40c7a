"""Why a file is rejected, in what words, and which rejections are still unresolved."""
