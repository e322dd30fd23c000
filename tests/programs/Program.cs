// Program MODEL: reaches the runtime through P/Invoke, and its table by the functions' numbers.
using System;
using System.Runtime.InteropServices;

unsafe class Program {
  [DllImport("onnxruntime")] static extern nint* OrtGetApiBase();
  [DllImport("onnxruntime")]
  static extern nint OrtSessionOptionsAppendExecutionProvider_CPU(nint options, int useArena);

  static nint* api;

  static void Call(int function, params nint[] given) {
    var a = new nint[8];
    given.CopyTo(a, 0);
    var call = (delegate* unmanaged<nint, nint, nint, nint, nint, nint, nint, nint, nint>)api[function];
    nint status = call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    if (status != 0)
      throw new Exception(Marshal.PtrToStringUTF8(((delegate* unmanaged<nint, nint>)api[2])(status)));
  }

  static void Main(string[] words) {
    api = ((delegate* unmanaged<uint, nint*>)OrtGetApiBase()[0])(20);
    nint env, options, session, memory, x, y = 0;
    nint input = Marshal.StringToCoTaskMemUTF8("x"), output = Marshal.StringToCoTaskMemUTF8("y");
    float* numbers = stackalloc float[] { 1, -2, 3, 4 };
    long* shape = stackalloc long[] { 1, 4 };
    Call(3, 2, input, (nint)(&env));  // CreateEnv
    Call(10, (nint)(&options));       // CreateSessionOptions
    OrtSessionOptionsAppendExecutionProvider_CPU(options, 0);
    Call(7, env, Marshal.StringToCoTaskMemUTF8(words[0]), options, (nint)(&session));
    Call(69, 0, 0, (nint)(&memory));  // CreateCpuMemoryInfo
    Call(49, memory, (nint)numbers, 16, (nint)shape, 2, 1, (nint)(&x));
    Call(9, session, 0, (nint)(&input), (nint)(&x), 1, (nint)(&output), 1, (nint)(&y));  // Run
    Call(51, y, (nint)(&numbers));  // GetTensorMutableData
    Console.WriteLine($"{numbers[0]} {numbers[1]} {numbers[2]}");
  }
}
