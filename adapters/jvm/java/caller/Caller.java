package difftest.caller;

import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Calls one static method for `java:`. _foreign.py describes what it reads on descriptor 4 and writes on 3. */
public final class Caller {
    /** Carries what the code under test threw. */
    static final class Thrown extends RuntimeException {
        Thrown(Throwable cause) {
            super(cause);
        }
    }

    /** The classes by which the JDK says that an input is invalid. */
    private static final List<Class<?>> REFUSALS = List.of(
            IllegalArgumentException.class, java.time.DateTimeException.class, java.text.ParseException.class,
            URISyntaxException.class, java.net.MalformedURLException.class,
            java.nio.charset.CharacterCodingException.class);

    /** The arguments are the class, the method's name, and its parameters' types or nothing. */
    public static void main(String[] names) throws IOException {
        OutputStream replies = new FileOutputStream("/dev/fd/3");
        BufferedReader requests = new BufferedReader(new FileReader("/dev/fd/4", StandardCharsets.US_ASCII));
        Methods methods = null;
        String description;
        try {
            methods = new Methods(names[0], names[1], names[2]);
            description = members(
                    "file", origin(methods.owner), "function", methods.toString(), "needs", methods.needs());
        } catch (Methods.Problem problem) {
            description = members("problem", problem.getMessage(), "hint", problem.hint);
        } catch (LinkageError error) {
            String cause = error.getCause() == null ? "" : ", caused by " + error.getCause();
            description = members("problem", error + cause, "hint", "check that the classpath has all that it needs");
        }
        send(replies, "{\"protocol\":1,\"name\":\"Java\",\"version\":\"" + Runtime.version() + "\"}");
        for (String line; (line = requests.readLine()) != null; ) {
            Map<?, ?> request = (Map<?, ?>) Json.read(line);
            List<?> given = (List<?>) request.get("input");
            String reply;
            try {
                reply = "\"output\":" + (given == null ? description : call(methods, given));
            } catch (Arguments.Misfit misfit) {
                reply = "\"unsupported\":" + Json.quoted(misfit.getMessage());
            }
            send(replies, "{\"id\":" + request.get("id") + "," + reply + "}");
        }
        System.exit(0); // whatever threads the method has left
    }

    private static void send(OutputStream replies, String line) throws IOException {
        System.out.flush();
        replies.write((line + "\n").getBytes(StandardCharsets.US_ASCII));
    }

    /** An object, from its keys and values in turn. */
    private static String members(Object... parts) {
        List<String> members = new ArrayList<>();
        for (int at = 0; at < parts.length; at += 2) {
            members.add(Values.write(parts[at]) + ":" + Values.write(parts[at + 1]));
        }
        return "{" + String.join(",", members) + "}";
    }

    /** The jar or the folder that a class came from, or null for one of the JDK. */
    private static String origin(Class<?> type) {
        CodeSource source = type.getProtectionDomain().getCodeSource();
        try {
            boolean isFile = source != null && source.getLocation() != null
                    && source.getLocation().getProtocol().equals("file");
            return isFile ? Path.of(source.getLocation().toURI()).toString() : null;
        } catch (URISyntaxException unreadable) {
            return null;
        }
    }

    private static String call(Methods methods, List<?> given) throws Arguments.Misfit {
        List<Object> values = new ArrayList<>(given);
        Method method = methods.choose(values);
        Type[] types = method.getGenericParameterTypes();
        Object[] arguments = new Object[types.length];
        List<String> before = new ArrayList<>();
        String result = "null", error = "null";
        try {
            for (int position = 0; position < types.length; position++) {
                arguments[position] = Arguments.convert(values.get(position), types[position]);
                before.add(Values.write(arguments[position]));
            }
            Object returned = method.invoke(null, arguments);
            result = Values.write(returned instanceof Future<?> future ? future.get() : returned);
        } catch (InvocationTargetException | ExecutionException | Thrown carrier) {
            error = sorted(carrier.getCause());
        } catch (IllegalAccessException | InterruptedException | RuntimeException ours) {
            throw new Arguments.Misfit("the method could not be called: " + ours);
        }
        List<String> changed = new ArrayList<>();
        for (int position = 0; position < before.size(); position++) {
            boolean isTheCallers = position < given.size() && values.get(position) == given.get(position);
            String after = Values.write(arguments[position]);
            if (isTheCallers && !after.equals(before.get(position))) changed.add(Json.array("" + position, after));
        }
        return Json.array(result, error, Json.array(changed));
    }

    /** [verdict, kind, message, what a caller would catch it as, its state, whose class it is] */
    private static String sorted(Throwable thrown) {
        if (thrown instanceof OutOfMemoryError) {
            thrown.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Class<?> type = thrown.getClass(), standard = type;
        while (origin(standard) != null) standard = standard.getSuperclass();
        boolean refused = type != standard && thrown instanceof Exception;
        for (Class<?> refusal : REFUSALS) refused |= refusal.isInstance(thrown);
        // Two libraries name their classes as they like. Those that the user has just compiled are held to their names.
        boolean isUsers = type != standard && Files.isDirectory(Path.of(origin(type)));
        String caught = (isUsers ? type.getSimpleName() + " extends " : "") + standard.getSimpleName();
        String message = thrown.getMessage() == null ? "" : thrown.getMessage();
        return Json.array(
                Json.quoted(refused ? "rejected" : "failed"), Json.quoted(type.getSimpleName()), Json.quoted(message),
                Json.quoted(caught), Values.write(ErrorState.of(thrown)),
                Json.quoted(isUsers ? "" : type.getPackageName()));
    }
}
