import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.Map;

public class Program {
  public static void main(String[] words) throws Exception {
    var environment = OrtEnvironment.getEnvironment();
    try (var options = new OrtSession.SessionOptions()) {
      options.addCPU(false);
      try (var session = environment.createSession(words[0], options);
          var x = OnnxTensor.createTensor(environment, new float[][] {{1, -2, 3, 4}});
          var result = session.run(Map.of("x", x))) {
        System.out.println(session.getOutputInfo() + " " + session.getMetadata());
        System.out.println(Arrays.deepToString((float[][]) result.get(0).getValue()));
      }
    }
  }
}
