import java.io.PrintStream;
import java.lang.invoke.MethodType;
import java.lang.reflect.Member;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

public class Members {
    public static void main(String[] args) throws Exception {
        var loader = new URLClassLoader(new URL[] {Path.of(args[0]).toUri().toURL()});
        var type = Class.forName(new String(System.in.readAllBytes(), "UTF-8"), false, loader);
        for (var f : type.getDeclaredFields()) print(f, f.getName(), f.getType().descriptorString());
        for (var m : type.getDeclaredMethods()) print(m, m.getName(), of(m.getReturnType(), m.getParameterTypes()));
        for (var c : type.getDeclaredConstructors()) print(c, "<init>", of(void.class, c.getParameterTypes()));
    }

    static String of(Class<?> result, Class<?>[] parameters) {
        return MethodType.methodType(result, parameters).descriptorString();
    }

    static void print(Member member, String name, String descriptor) throws Exception {
        var out = new PrintStream(System.out, true, "UTF-8");
        if (!member.isSynthetic()) out.println(name + "\t" + descriptor + "\t" + member.getModifiers());
    }
}
