package difftest.caller;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The static methods that a side names. Only the number of arguments chooses among them. Were it their values, two
 * sides with different overloads would run different code for one case, and nothing would say so.
 */
final class Methods {
    /** Why the side cannot be loaded. */
    static final class Problem extends Exception {
        final String hint;

        Problem(String message, String hint) {
            super(message);
            this.hint = hint;
        }
    }

    final Class<?> owner;
    private final Map<Integer, Method> byCount = new TreeMap<>();

    /** `types` is empty, or as in "(long,int)". */
    Methods(String className, String name, String types) throws Problem {
        owner = load(className);
        Map<String, Method> named = new TreeMap<>();
        Set<String> others = new TreeSet<>();
        for (Class<?> type = owner; type != null; type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (!Modifier.isStatic(method.getModifiers()) || method.isSynthetic()) continue;
                if (method.getName().equals(name)) named.putIfAbsent(types(method, true), method);
                else if (!Modifier.isPrivate(method.getModifiers())) others.add(method.getName());
            }
        }
        if (named.isEmpty()) {
            throw new Problem(className + " has no static method " + name, "it has: " + String.join(", ", others));
        }
        List<Method> chosen = new ArrayList<>(named.values());
        String wanted = types.replace("...", "[]").replace('$', '.');
        if (!types.isEmpty()) {
            chosen.removeIf(method -> !wanted.equals(types(method, true)) && !wanted.equals(types(method, false)));
        } else if (chosen.stream().anyMatch(Methods::isPublic)) {
            chosen.removeIf(method -> !isPublic(method));
        }
        Set<String> choices = new TreeSet<>();
        for (Method method : named.values()) choices.add(name + types(method, false));
        String hint = "write one of: " + String.join(", ", choices);
        if (chosen.isEmpty()) throw new Problem(className + " has no method " + name + types, hint);
        for (Method method : chosen) {
            if (byCount.put(method.getParameterCount(), method) != null) {
                throw new Problem(name + " is overloaded, so its parameters' types must be named", hint);
            }
            if (!method.trySetAccessible()) throw new Problem("the JDK does not allow a call of " + method, null);
        }
    }

    private static boolean isPublic(Method method) {
        return Modifier.isPublic(method.getModifiers());
    }

    private static Class<?> load(String name) throws Problem {
        // a.Outer.Inner is a.Outer$Inner to the JVM.
        for (String tried = name; ; tried = tried.replaceFirst("\\.(?=[^.]*$)", "\\$")) {
            try {
                return Class.forName(tried);
            } catch (ClassNotFoundException absent) {
                if (!tried.contains(".")) {
                    throw new Problem("there is no class " + name, "compile it, and add ,classpath=JAR or a folder");
                }
            }
        }
    }

    private static String types(Method method, boolean qualified) {
        List<String> names = new ArrayList<>();
        for (Class<?> type : method.getParameterTypes()) {
            names.add(qualified ? type.getTypeName().replace('$', '.') : type.getSimpleName());
        }
        return "(" + String.join(",", names) + ")";
    }

    /** The method for these arguments. Those of a variable number are gathered into one list, in place. */
    Method choose(List<Object> arguments) throws Arguments.Misfit {
        Method method = byCount.get(arguments.size());
        if (method != null && !method.isVarArgs()) return method;
        Object last = arguments.isEmpty() ? null : arguments.get(arguments.size() - 1);
        if (method != null && (last instanceof List || last instanceof byte[])) return method;
        for (Method each : byCount.values()) {
            if (each.isVarArgs() && each.getParameterCount() <= arguments.size() + 1) {
                List<Object> rest = arguments.subList(each.getParameterCount() - 1, arguments.size());
                List<Object> gathered = new ArrayList<>(rest);
                rest.clear();
                arguments.add(gathered);
                return each;
            }
        }
        String counts = String.join(" or ", byCount.keySet().stream().map(String::valueOf).toList());
        String hint = arguments.size() == 1 ? "; --unpack passes the items of a list as arguments" : "";
        throw new Arguments.Misfit("the method takes " + counts + " arguments, not " + arguments.size() + hint);
    }

    /** The fewest arguments that a call can have. */
    int needs() {
        Method shortest = byCount.values().iterator().next();
        return shortest.getParameterCount() - (shortest.isVarArgs() ? 1 : 0);
    }

    @Override
    public String toString() {
        return Arrays.toString(byCount.values().toArray());
    }
}
