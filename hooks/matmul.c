// Prints TensorFlow's version. Given a device, it then squares a matrix there through the C API.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static void check(const TF_Status* status) {
    if (TF_GetCode(status) == TF_OK) return;
    fprintf(stderr, "%s\n", TF_Message(status));
    exit(1);
}

int main(int argc, char** argv) {
    puts(TF_Version());
    if (argc < 2) return 0;

    TF_Status* status = TF_NewStatus();
    TF_Graph* graph = TF_NewGraph();
    TF_OperationDescription* draft = TF_NewOperation(graph, "Placeholder", "matrix");
    TF_SetAttrType(draft, "dtype", TF_FLOAT);
    const TF_Output matrix = {TF_FinishOperation(draft, status), 0};
    check(status);
    draft = TF_NewOperation(graph, "MatMul", "square");
    TF_AddInput(draft, matrix);
    TF_AddInput(draft, matrix);
    // A session's default is no soft placement, so a missing device is an error.
    TF_SetDevice(draft, argv[1]);
    const TF_Output square = {TF_FinishOperation(draft, status), 0};
    check(status);

    const float values[] = {1, 2, 3, 4};
    TF_Tensor* input = TF_AllocateTensor(TF_FLOAT, (const int64_t[]){2, 2}, 2, sizeof values);
    memcpy(TF_TensorData(input), values, sizeof values);
    TF_Tensor* output = NULL;
    TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
    check(status);
    TF_SessionRun(session, NULL, &matrix, &input, 1, &square, &output, 1, NULL, 0, NULL, status);
    check(status);
    const float* result = TF_TensorData(output);
    printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);
    return 0;
}
