package difftest.caller;

import java.io.File;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns what Json read into a parameter's type. Nothing is rounded, wrapped around or left out to make it fit. */
final class Arguments {
    /** A case that the method cannot be given. */
    static final class Misfit extends Exception {
        Misfit(String message) {
            super(message, null, false, false);
        }
    }

    static Object convert(Object value, Type type) throws Misfit {
        Class<?> raw = erased(type);
        if (raw == Optional.class) return Optional.ofNullable(convert(value, part(type, 0)));
        if (value == null && !raw.isPrimitive()) return null;
        Class<?> wanted = MethodType.methodType(raw).wrap().returnType();
        Object made = value;
        if (value instanceof BigInteger number) made = integer(number, wanted);
        else if (value instanceof Double number) made = fraction(number, wanted);
        else if (value instanceof String text) made = text(text, wanted);
        else if (value instanceof List<?> items) made = sequence(items, type);
        else if (value instanceof Map<?, ?> members) made = raw.isRecord() ? record(members, raw) : map(members, type);
        if (!wanted.isInstance(made)) {
            throw new Misfit("a parameter of type " + raw.getSimpleName() + " cannot hold this " + kind(value));
        }
        return made;
    }

    private static String kind(Object value) {
        if (value instanceof Number) return value instanceof Double ? "float" : "integer";
        if (value instanceof List || value instanceof Map) return value instanceof List ? "list" : "dict";
        return value == null ? "null" : value.getClass().getSimpleName();
    }

    private static Object integer(BigInteger number, Class<?> wanted) {
        int bits = number.bitLength();
        if (wanted == Byte.class && bits < 8) return number.byteValue();
        if (wanted == Short.class && bits < 16) return number.shortValue();
        if (wanted.isAssignableFrom(Integer.class) && bits < 32) return number.intValue();
        if (wanted.isAssignableFrom(Long.class) && bits < 64) return number.longValue();
        if (wanted == BigDecimal.class) return new BigDecimal(number);
        double near = wanted == Float.class ? number.floatValue() : number.doubleValue();
        boolean exact = Double.isFinite(near) && new BigDecimal(near).toBigInteger().equals(number);
        return exact && (wanted == Double.class || wanted == Float.class) ? fraction(near, wanted) : number;
    }

    /** A float takes a number that it holds exactly or that it prints as, such as 0.1. */
    private static Object fraction(Double number, Class<?> wanted) {
        if (wanted == BigDecimal.class && Double.isFinite(number)) return BigDecimal.valueOf(number);
        Float narrow = number.floatValue();
        boolean fits = number.equals(narrow.doubleValue()) || number.equals(Double.valueOf(narrow.toString()));
        return wanted == Float.class && fits ? (Object) narrow : (Object) number;
    }

    private static Object text(String text, Class<?> wanted) {
        if (wanted == Character.class && text.length() == 1) return text.charAt(0);
        if (wanted == char[].class) return text.toCharArray();
        if (wanted == File.class) return new File(text);
        for (Object constant : wanted.isEnum() ? wanted.getEnumConstants() : new Object[0]) {
            if (((Enum<?>) constant).name().equals(text)) return constant;
        }
        try {
            if (wanted == Path.class) return Path.of(text);
            return wanted == BigDecimal.class ? new BigDecimal(text) : text;
        } catch (IllegalArgumentException unfit) {
            return text;
        }
    }

    private static Object sequence(List<?> items, Type type) throws Misfit {
        Class<?> raw = erased(type);
        if (raw.isArray()) {
            Type item = type instanceof GenericArrayType array ? array.getGenericComponentType() : raw.componentType();
            Object array = Array.newInstance(raw.componentType(), items.size());
            for (int index = 0; index < items.size(); index++) Array.set(array, index, convert(items.get(index), item));
            return array;
        }
        Collection<Object> made = raw.isAssignableFrom(ArrayList.class) ? new ArrayList<>() : new LinkedHashSet<>();
        if (!raw.isInstance(made)) return items;
        for (Object item : items) made.add(convert(item, part(type, 0)));
        return made;
    }

    private static Object map(Map<?, ?> members, Type type) throws Misfit {
        Map<Object, Object> made = new LinkedHashMap<>();
        if (!erased(type).isInstance(made)) return members;
        for (Map.Entry<?, ?> member : members.entrySet()) {
            made.put(convert(member.getKey(), part(type, 0)), convert(member.getValue(), part(type, 1)));
        }
        return made;
    }

    private static Object record(Map<?, ?> members, Class<?> type) throws Misfit {
        RecordComponent[] components = type.getRecordComponents();
        List<String> names = new ArrayList<>();
        for (RecordComponent component : components) names.add(component.getName());
        if (!members.keySet().equals(new LinkedHashSet<>(names))) {
            throw new Misfit("a " + type.getSimpleName() + " needs a dict with just the keys " + names);
        }
        Class<?>[] types = new Class<?>[components.length];
        Object[] values = new Object[components.length];
        for (int index = 0; index < components.length; index++) {
            types[index] = components[index].getType();
            values[index] = convert(members.get(names.get(index)), components[index].getGenericType());
        }
        try {
            Constructor<?> constructor = type.getDeclaredConstructor(types);
            constructor.trySetAccessible();
            return constructor.newInstance(values);
        } catch (InvocationTargetException refusal) {
            throw new Caller.Thrown(refusal.getCause()); // its checks are code under test too
        } catch (ReflectiveOperationException error) {
            throw new Misfit("a " + type.getSimpleName() + " cannot be made: " + error);
        }
    }

    /** A type's argument, such as the String of a List of strings. */
    private static Type part(Type type, int index) {
        boolean holds = type instanceof ParameterizedType && erased(type) != Comparable.class;
        Type[] parts = holds ? ((ParameterizedType) type).getActualTypeArguments() : new Type[0];
        if (index >= parts.length) return Object.class;
        return parts[index] instanceof WildcardType wildcard ? wildcard.getUpperBounds()[0] : parts[index];
    }

    private static Class<?> erased(Type type) {
        if (type instanceof ParameterizedType generic) return erased(generic.getRawType());
        if (type instanceof GenericArrayType array) return erased(array.getGenericComponentType()).arrayType();
        if (type instanceof TypeVariable<?> variable) return erased(variable.getBounds()[0]);
        return (Class<?>) type;
    }
}
