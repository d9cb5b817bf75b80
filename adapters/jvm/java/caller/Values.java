package difftest.caller;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.Date;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.BaseStream;

/** Writes a value as JSON, in which each array is [form, type, content]. The usual type for a value has no name. */
final class Values {
    private static final int DEEPEST = 150;

    /** Classes of the JDK, besides those of java.time, whose text holds all of their value. */
    private static final Set<String> TEXTUAL = Set.of(
            "java.io.File", "java.lang.Class", "java.net.URI", "java.net.URL", "java.util.BitSet", "java.util.Currency",
            "java.util.Locale", "java.util.UUID", "java.util.concurrent.atomic.AtomicBoolean",
            "java.util.concurrent.atomic.AtomicInteger", "java.util.concurrent.atomic.AtomicLong");

    private final List<Object> above = new ArrayList<>();

    static String write(Object value) {
        try {
            return new Values().any(value);
        } catch (RuntimeException error) {
            return typed("opaque", value.getClass().getSimpleName(), Json.quoted("reading it threw " + error));
        }
    }

    private String any(Object value) {
        if (value == null || value instanceof Boolean || value instanceof Integer) return String.valueOf(value);
        if (value instanceof String text) return Json.quoted(text);
        if (value instanceof Double number) return "{\"$float\":\"" + number + "\"}";
        if (value instanceof byte[] bytes) return "{\"$bytes\":\"" + Base64.getEncoder().encodeToString(bytes) + "\"}";
        String name = value.getClass().getSimpleName();
        if (value instanceof Float number) return typed("", name, any(number.doubleValue()));
        if (value instanceof Long || value instanceof Short || value instanceof Byte || value instanceof BigInteger) {
            return typed("", name, value.toString());
        }
        if (value instanceof BigDecimal) return typed("decimal", name, any(value.toString()));
        if (value instanceof Enum<?> constant) {
            return typed("", constant.getDeclaringClass().getSimpleName(), any(constant.name()));
        }
        if (value instanceof char[] units) return typed("", name, any(new String(units)));
        if (value instanceof Date date) return typed("", name, any(instant(date)));
        if (isText(value)) return typed("", name, any(value.toString()));
        for (int level = 0; level < above.size(); level++) {
            if (above.get(level) == value) {
                return typed("", "cycle", any("the object " + (above.size() - level) + " levels up"));
            }
        }
        if (above.size() > DEEPEST) return typed("opaque", name, any("it is nested over " + DEEPEST + " deep"));
        above.add(value);
        String written = composite(value, name);
        boolean isContainer = value instanceof Collection || value instanceof Map;
        String more = isContainer ? properties(value) : "";
        if (!more.isEmpty()) written = typed("", name + " with" + more, written);
        above.remove(above.size() - 1);
        return written;
    }

    private static String instant(Date date) {
        if (date instanceof java.sql.Timestamp stamp) return stamp.toInstant().toString();
        return java.time.Instant.ofEpochMilli(date.getTime()).toString();
    }

    /** Whether a value holds no object of any other kind than a number or a text. */
    static boolean isSimple(Object value) {
        if (value == null || value instanceof Boolean || value instanceof Enum || value instanceof Date) return true;
        Class<?> type = value.getClass();
        return isText(value) || type.getName().matches("java\\.(lang|math)\\.\\w+") && value instanceof Number
                || type.getName().matches("java\\.util\\.Optional\\w+")
                || type.isArray() && type.getComponentType().isPrimitive();
    }

    private static boolean isText(Object value) {
        String name = value.getClass().getName();
        return value instanceof CharSequence || value instanceof Character || value instanceof java.nio.file.Path
                || value instanceof java.nio.charset.Charset || name.matches("java\\.time\\.\\w+")
                || TEXTUAL.contains(name);
    }

    private String composite(Object value, String name) {
        if (value instanceof Optional<?> maybe) return typed("", name, any(maybe.orElse(null)));
        if (value instanceof OptionalInt maybe) return typed("", name, any(maybe.isEmpty() ? null : maybe.getAsInt()));
        if (value instanceof OptionalLong maybe) {
            return typed("", name, any(maybe.isEmpty() ? null : maybe.getAsLong()));
        }
        if (value instanceof OptionalDouble maybe) {
            return typed("", name, any(maybe.isEmpty() ? null : maybe.getAsDouble()));
        }
        if (value instanceof Set<?> members) return typed("set", "Set", items(members.iterator()));
        if (value instanceof Collection<?> items) return typed("list", "", items(items.iterator()));
        if (value instanceof Iterator<?> items) return typed("list", "Iterator", items(items));
        if (value instanceof BaseStream<?, ?> items) return typed("list", "Stream", items(items.iterator()));
        List<String> parts = new ArrayList<>();
        if (value.getClass().isArray()) {
            for (int index = 0; index < Array.getLength(value); index++) parts.add(any(Array.get(value, index)));
            return typed("list", name, Json.array(parts));
        }
        if (value instanceof Map<?, ?> map) {
            for (Map.Entry<?, ?> entry : map.entrySet()) parts.add(pair(entry));
            return typed("map", "", Json.array(parts));
        }
        if (value instanceof Map.Entry<?, ?> entry) return typed("list", "Entry", pair(entry));
        return fields(value, name);
    }

    private String fields(Object value, String name) {
        List<String> members = new ArrayList<>();
        Class<?> type = value.getClass();
        for (; type != Object.class; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())) continue;
                try {
                    field.trySetAccessible();
                    members.add(Json.array(any(field.getName()), any(field.get(value))));
                } catch (IllegalAccessException closed) {
                    return typed("opaque", name, any("the JDK does not show the fields of " + type.getName()));
                }
            }
        }
        if (value.getClass().isHidden() || (members.isEmpty() && !(value instanceof Record))) {
            return typed("opaque", value.getClass().isHidden() ? "lambda" : name, any("it has no fields to compare"));
        }
        return typed("map", name, Json.array(members));
    }

    /** The fields that a library's own list or map shows beside its content, such as a page's total. */
    private String properties(Object value) {
        StringBuilder found = new StringBuilder();
        for (Class<?> type = value.getClass(); !type.getModule().isNamed(); type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || !isShown(field) || !field.trySetAccessible()) continue;
                try {
                    found.append(" ").append(field.getName()).append("=").append(any(field.get(value)));
                } catch (IllegalAccessException closed) {
                    throw new IllegalStateException(closed);
                }
            }
        }
        return found.toString();
    }

    private static boolean isShown(Field field) {
        for (Method method : field.getDeclaringClass().getMethods()) {
            boolean isGetter = method.getName().matches("(?i)(get|is)" + Pattern.quote(field.getName()));
            if (isGetter && method.getParameterCount() == 0 && !method.getName().equals("isEmpty")) return true;
        }
        return Modifier.isPublic(field.getModifiers());
    }

    private String pair(Map.Entry<?, ?> entry) {
        return Json.array(any(entry.getKey()), any(entry.getValue()));
    }

    private String items(Iterator<?> items) {
        List<String> written = new ArrayList<>();
        while (true) {
            Object item;
            try {
                if (!items.hasNext()) break;
                item = items.next();
            } catch (RuntimeException error) {
                Map<String, Object> state = ErrorState.of(error);
                String name = state.isEmpty() ? "throws" : "throws with " + any(state);
                written.add(typed("", name, any("throws " + error.getClass().getSimpleName())));
                break;
            }
            written.add(any(item));
        }
        return Json.array(written);
    }

    private static String typed(String form, String name, String content) {
        return Json.array(Json.quoted(form), Json.quoted(name), content);
    }
}
