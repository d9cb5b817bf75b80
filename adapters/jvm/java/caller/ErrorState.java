package difftest.caller;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a caller who catches an exception can read from it, apart from its class, its wording and its cause. */
final class ErrorState {
    /** Getters can make new objects without end, so an object inside this many others counts by its class alone. */
    private static final int DEEPEST = 4;

    private static final Pattern GETTER = Pattern.compile("(?:get|is)([A-Z])(\\w*)");
    private static final Pattern LEFT_OUT = Pattern.compile("get(Class|Cause|StackTrace|Suppressed)");

    /** The objects that the part being read lies in. */
    private final List<Object> above = new ArrayList<>();

    static Map<String, Object> of(Throwable thrown) {
        ErrorState state = new ErrorState();
        state.above.add(thrown);
        return state.members(thrown);
    }

    private Map<String, Object> members(Object value) {
        Map<String, Object> members = new TreeMap<>();
        for (Field field : value.getClass().getFields()) {
            if (!Modifier.isStatic(field.getModifiers()) && field.trySetAccessible()) {
                members.put(field.getName(), read(() -> field.get(value)));
            }
        }
        for (Method method : value.getClass().getMethods()) {
            String name = memberReadBy(method);
            boolean isWording = name != null && value instanceof Throwable && name.matches(".*[mM]essage.*");
            if (name != null && !isWording && method.trySetAccessible()) {
                members.put(name, read(() -> method.invoke(value)));
            }
        }
        return members;
    }

    /** "line" for getLine(), and for line() beside a field of that name. Null for any other method. */
    private static String memberReadBy(Method method) {
        String name = method.getName();
        boolean givesValue = method.getParameterCount() == 0 && method.getReturnType() != void.class;
        if (!givesValue || Modifier.isStatic(method.getModifiers()) || LEFT_OUT.matcher(name).matches()) return null;
        Matcher getter = GETTER.matcher(name);
        if (getter.matches()) {
            boolean isAcronym = getter.group(2).matches("[A-Z].*");
            return (isAcronym ? getter.group(1) : getter.group(1).toLowerCase(java.util.Locale.ROOT)) + getter.group(2);
        }
        Field[] fields = method.getDeclaringClass().getDeclaredFields();
        return Arrays.stream(fields).anyMatch(field -> field.getName().equals(name)) ? name : null;
    }

    private interface Reading {
        Object get() throws ReflectiveOperationException;
    }

    private Object read(Reading reading) {
        try {
            return part(reading.get());
        } catch (ReflectiveOperationException | RuntimeException error) {
            return "throws " + (error.getCause() == null ? error : error.getCause()).getClass().getSimpleName();
        }
    }

    private Object part(Object value) {
        if (Values.isSimple(value)) return value;
        boolean isMachinery = value instanceof AutoCloseable || value instanceof Thread || value.getClass().isHidden();
        if (isMachinery) return null;
        if (above.size() > DEEPEST || above.stream().anyMatch(outer -> outer == value)) {
            return value.getClass().getSimpleName();
        }
        above.add(value);
        try {
            return composite(value);
        } finally {
            above.remove(above.size() - 1);
        }
    }

    private Object composite(Object value) {
        if (value instanceof Optional<?> maybe) return part(maybe.orElse(null));
        if (value instanceof Object[] items) return composite(Arrays.asList(items));
        if (value instanceof Collection<?> items) {
            Collection<Object> parts = value instanceof Set ? new HashSet<>() : new ArrayList<>();
            for (Object item : items) parts.add(part(item));
            return parts;
        }
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> parts = new LinkedHashMap<>();
            map.forEach((key, item) -> parts.put(part(key), part(item)));
            return parts;
        }
        Map<String, Object> members = members(value);
        if (value instanceof Throwable) members.put("raises", value.getClass().getSimpleName());
        return members;
    }
}
