// A worker for Java 17 that takes and gives bytes, so it needs no JSON library. Replace `run` with your own code.
//   oracle compare "worker:java Side.java" base64:b64decode --corpus DIR
import java.io.*;
import java.util.Base64;
import java.util.regex.Pattern;

public class Side {
    static byte[] run(byte[] input) {
        return Base64.getDecoder().decode(input);
    }

    public static void main(String[] args) throws IOException {
        var shape = Pattern.compile("\\{\"id\":(\\d+),(?:\"input\":\\{\"\\$bytes\":\"([^\"]*)\"\\}\\}|.*)");
        var requests = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("{\"protocol\":1,\"name\":\"java.util.Base64\",\"version\":\"" + Runtime.version() + "\"}");
        for (String line; (line = requests.readLine()) != null; ) {
            var request = shape.matcher(line);
            request.matches();
            String answer = request.group(2) == null ? "\"unsupported\":\"not bytes\"" : answer(request.group(2));
            System.out.println("{\"id\":" + request.group(1) + "," + answer + "}");
        }
    }

    static String answer(String base64) {
        try {
            byte[] output = run(Base64.getDecoder().decode(base64));
            return "\"output\":{\"$bytes\":\"" + Base64.getEncoder().encodeToString(output) + "\"}";
        } catch (Exception error) {
            String verdict = error instanceof IllegalArgumentException ? "rejected" : "failed";
            String message = String.valueOf(error.getMessage()).replaceAll("[^ -~]|[\"\\\\]", "?");
            return "\"%s\":\"%s\",\"kind\":\"%s\"".formatted(verdict, message, error.getClass().getSimpleName());
        }
    }
}
